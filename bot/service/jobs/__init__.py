"""How the service runs jobs: leases, attempts, dispatch to workers, periodic chores."""
