# Build from the top of the repository: docker build -f deploy/Dockerfile -t wavdex .
FROM python:slim
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/wavdex
COPY .python-version pyproject.toml constraints.txt README.md ./
COPY wavcore wavcore
COPY tasks tasks
COPY flows flows
COPY deploy deploy
# uv provides the Python that .python-version names, whichever the base image has.
ENV UV_PYTHON_INSTALL_DIR=/opt/python VIRTUAL_ENV=/opt/env PATH=/opt/env/bin:$PATH
RUN pip install --no-cache-dir uv && uv venv --no-cache /opt/env \
    && uv pip install --no-cache --compile-bytecode --constraint constraints.txt . \
    && useradd --create-home wavdex && install -d -o wavdex /store /home/wavdex/.prefect
USER wavdex
WORKDIR /home/wavdex
ENV NUMBA_CACHE_DIR=/home/wavdex/kernels PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/wavdex/ui
CMD ["wavdex", "--help"]
