# ARCHIVE=/path/to/scenes docker compose -f deploy/compose.yaml up --scale dask-worker=4
# The services listen on their own network. Only the UI is published, on this machine's loopback.
name: wavdex

x-service: &service
  image: wavdex
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: defaults.env
  environment:
    PREFECT_API_URL: http://server:4200/api
    PREFECT_SERVER_UI_API_URL: http://127.0.0.1:4200/api
    PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: http://127.0.0.1:4200
    WAVDEX_SOURCE: /archive
    WAVDEX_STORE: /store
    WAVDEX_SCHEDULER: tcp://dask-scheduler:8786
  volumes:
    - ${ARCHIVE:?Set ARCHIVE to the folder of scenes}:/archive:ro
    - store:/store
  restart: unless-stopped

services:
  server:
    <<: *service
    command: prefect server start --host 0.0.0.0
    ports: ["127.0.0.1:4200:4200"]
    volumes: ["prefect:/home/wavdex/.prefect"]
  dask-scheduler:
    <<: *service
    command: dask scheduler --no-dashboard
  dask-worker:
    <<: *service
    command: dask worker tcp://dask-scheduler:8786 --nthreads 1 --memory-limit 0 --no-dashboard
  prefect-worker:
    <<: *service
    command: prefect worker start --pool wavdex --type process
  register:
    <<: *service
    command: /opt/wavdex/deploy/register.sh
    restart: on-failure

volumes:
  prefect:
  store:
