# Build from the top of the repository: docker build -f deploy/Dockerfile -t wavdex .
FROM python:3.11-slim
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md /opt/wavdex/
COPY wavcore /opt/wavdex/wavcore
COPY tasks /opt/wavdex/tasks
COPY flows /opt/wavdex/flows
COPY deploy /opt/wavdex/deploy
RUN pip install --no-cache-dir --constraint /opt/wavdex/constraints.txt /opt/wavdex \
    && useradd --create-home wavdex && install -d -o wavdex /store /home/wavdex/.prefect
USER wavdex
WORKDIR /home/wavdex
ENV NUMBA_CACHE_DIR=/home/wavdex/kernels PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/wavdex/ui
CMD ["wavdex", "--help"]
