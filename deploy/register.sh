#!/usr/bin/env bash
# Register the schedules of prefect.yaml, once a Prefect worker has made the pool.
# (`prefect work-pool create` would have the server download a catalogue.)
set -euo pipefail
cd "$(dirname "$0")"
for _ in $(seq 60); do
    prefect work-pool inspect wavdex >/dev/null 2>&1 && exec prefect --no-prompt deploy --all
    sleep 1
done
echo "No worker has made the pool wavdex at $PREFECT_API_URL." >&2
exit 1
