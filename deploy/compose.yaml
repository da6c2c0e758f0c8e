# Two replicas behind nginx, on 127.0.0.1:8000.
x-replica: &replica
  build: ..
  read_only: true
  cap_drop: [ALL]
  restart: unless-stopped
  stop_grace_period: 70s
  cpus: 1
  mem_limit: 3g
  environment:
    LAGWISE_API_KEYS: ${LAGWISE_API_KEYS:-}
    LAGWISE_SOURCES: ${LAGWISE_SOURCES:-}

services:
  lagwise-1: *replica
  lagwise-2: *replica
  nginx:
    image: nginx:stable-alpine
    restart: unless-stopped
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["./nginx.conf:/etc/nginx/conf.d/default.conf:ro"]
    # nginx spools large bodies; in memory, users' data stays off the disk.
    tmpfs: [/var/cache/nginx]
    depends_on:
      lagwise-1: {condition: service_healthy}
      lagwise-2: {condition: service_healthy}
