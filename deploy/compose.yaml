# The gateway, PostgreSQL and Redis on one machine. See docs/deploying.md.
name: mainstay

services:
  gateway:
    build: ..
    ports:
      - "8080:8080"
      - "127.0.0.1:9090:9090" # the dashboard and /metrics
    environment:
      ADMIN_TOKEN: ${ADMIN_TOKEN:?set it in .env}
      PUBLIC_URL: ${PUBLIC_URL:-http://localhost:8080}
      DATABASE_URL: postgres://mainstay@postgres/mainstay
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      REDIS_URL: redis://redis:6379
      REVIEWS_URL: ${REVIEWS_URL:-http://reviews:4001}
      GOMEMLIMIT: 900MiB
    volumes: ["./project:/project:ro"]
    mem_limit: 1g
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 50s
    restart: unless-stopped
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: mainstay
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: # over TCP, which is closed while the image sets up a new database
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mainstay]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7-alpine
    command: [redis-server, --appendonly, "yes"] # so that locks and tokens outlast a restart
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  postgres:
  redis:
