# Redis, PostgreSQL, the dashboard and any number of workers. See docs/topics/deploy.md.
# The passwords go into URLs, so use letters and digits only.
name: briefrun

x-briefrun: &briefrun
  image: briefrun:local
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  environment: &settings
    BRIEFRUN_REDIS_URL: redis://:${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}@redis:6379/0
    BRIEFRUN_DATABASE_URL: postgresql://briefrun:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres:5432/briefrun
    BRIEFRUN_BLOB_URL: ${BRIEFRUN_BLOB_URL:-/data/blobs}
    BRIEFRUN_TOOLS: /app/tools.py
    BRIEFRUN_RETENTION: ${BRIEFRUN_RETENTION:-}
    BRIEFRUN_LOG_FORMAT: ${BRIEFRUN_LOG_FORMAT:-}
    LLM_BASE_URL: ${LLM_BASE_URL:-}
    LLM_MODEL: ${LLM_MODEL:-}
    LLM_API_KEY: ${LLM_API_KEY:-}
  working_dir: /data
  volumes:
    - ${JOBS_FOLDER:-./runner/cli/starter}:/app:ro
    - files:/data

services:
  redis:
    image: redis:7.4
    command:
      - redis-server
      - --port
      - "6379"
      - --dir
      - /data
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set REDIS_PASSWORD in .env}
    healthcheck:
      test: ["CMD-SHELL", "redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
      start_period: 1m
    volumes:
      - redis:/data
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: briefrun
      POSTGRES_DB: briefrun
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-p", "5432", "-U", "briefrun"]
      interval: 5s
      start_period: 1m
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

  migrate:
    <<: *briefrun
    command: ["migrate"]
    depends_on:
      postgres:
        condition: service_healthy

  worker:
    <<: *briefrun
    command: ["worker", "--concurrency", "${CONCURRENCY:-100}"]
    depends_on:
      redis:
        condition: service_healthy
      migrate:
        condition: service_completed_successfully
    healthcheck:
      test: ["CMD", "briefrun", "workers", "--here"]
      interval: 30s
      timeout: 20s
      start_period: 30s
    # A stopping worker first finishes its steps. One that takes longer is killed and run again.
    stop_grace_period: 10m
    restart: unless-stopped

  web:
    <<: *briefrun
    command: ["serve", "--host", "0.0.0.0", "--port", "8700"]
    environment:
      <<: *settings
      BRIEFRUN_API_TOKEN: ${BRIEFRUN_API_TOKEN:?set BRIEFRUN_API_TOKEN in .env}
      BRIEFRUN_API_READ_TOKEN: ${BRIEFRUN_API_READ_TOKEN:-}
    # Plain HTTP, so only on loopback. For others, put a proxy with TLS in front.
    ports:
      - 127.0.0.1:8700:8700
    depends_on:
      redis:
        condition: service_healthy
      migrate:
        condition: service_completed_successfully
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:8700/healthz', trust_env=False).raise_for_status()"]
      interval: 30s
      start_period: 30s
    restart: unless-stopped

volumes:
  files:
  postgres:
  redis:
