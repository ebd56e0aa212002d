# Runs each sandbox as a container of a second engine, in place of bubblewrap inside the worker.
# That engine must not be the one that runs this stack: its socket can read every container on it.
services:
  worker:
    environment:
      TVM_REPRO_SANDBOX: container
      TVM_REPRO_CONTAINER_URL: unix:///run/sandboxes.sock
      TVM_REPRO_CONTAINER_IMAGE: ${IMAGE:-localhost/tvm-repro}
      TVM_REPRO_CONTAINER_CACHE: ${SANDBOX_CACHE:?a host folder owned by uid 10001}
    volumes:
      - ${SANDBOX_SOCKET:?the socket of the second engine}:/run/sandboxes.sock
      - ${SANDBOX_CACHE}:/cache
    group_add: ["${SANDBOX_GROUP:?the id of a group that may use that socket}"]
    security_opt: !override [no-new-privileges]
