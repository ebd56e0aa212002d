"""How the service answers HTTP: the webhook, health, metrics and the pages."""
