#!/usr/bin/env bash
# Run a Prefect server and worker and a Dask cluster on loopback, with the schedules, until Ctrl-C.
set -euo pipefail
[ $# -eq 2 ] || { echo "Usage: $0 SOURCE STORE" >&2; exit 2; }
here="$(cd "$(dirname "$0")" && pwd)"
PATH="$PATH:$here/../.venv/bin" # which make builds on the Python that .python-version names
located() { case "$1" in s3://* | /*) echo "$1" ;; *) echo "$PWD/$1" ;; esac; }

while IFS='=' read -r name value; do
    export "$name=${!name:-${value//\"/}}"
done <"$here/defaults.env"
url="http://127.0.0.1:${PREFECT_PORT:=4200}"
export WAVDEX_SOURCE="$(located "$1")" WAVDEX_STORE="$(located "$2")"
export WAVDEX_SCHEDULER="tcp://127.0.0.1:${DASK_PORT:=8786}"
export PREFECT_HOME="${WAVDEX_HOME:-$HOME/.wavdex}/deployment" PREFECT_API_URL="$url/api"
export PREFECT_SERVER_UI_STATIC_DIRECTORY="$PREFECT_HOME/ui" PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS="$url"
mkdir -p "$PREFECT_HOME"
cd "$PREFECT_HOME"

# Last started, first stopped, so that a run under way can still report to the server.
stop() {
    for job in $(jobs -p | tac); do
        kill "$job" 2>/dev/null || continue
        for _ in $(seq 100); do kill -0 "$job" 2>/dev/null && sleep 0.1 || break; done
        kill -KILL -- "-$job" 2>/dev/null || true
    done
}
set -m # a process group for each service, in which signals are not ignored
trap stop EXIT
trap 'exit 130' INT TERM
# Dask's dashboards would listen on every interface, whatever --host says.
private=(--host 127.0.0.1 --dashboard-address 127.0.0.1:0 --no-dashboard)
prefect server start --host 127.0.0.1 --port "$PREFECT_PORT" >server.log 2>&1 &
server=$!
dask scheduler --port "$DASK_PORT" "${private[@]}" >scheduler.log 2>&1 &
dask worker "$WAVDEX_SCHEDULER" --nworkers "${WORKERS:-$(getconf _NPROCESSORS_ONLN)}" --nthreads 1 \
    --memory-limit 0 "${private[@]}" >workers.log 2>&1 &
until (: <"/dev/tcp/127.0.0.1/$PREFECT_PORT") 2>/dev/null; do
    kill -0 $server 2>/dev/null || { echo "The server stopped; see $PREFECT_HOME/server.log" >&2; exit 1; }
    sleep 0.2
done
prefect worker start --pool wavdex --type process >worker.log 2>&1 &
"$here/register.sh" >register.log

echo "The schedules are live: $url/deployments (logs in $PREFECT_HOME)"
wait -n
echo "A service stopped; see the logs in $PREFECT_HOME" >&2
exit 1
