#!/bin/sh
# Train a model, serve it, kill the server, and restart it. The label is learned exactly once.
set -eu
cd "$(mktemp -d)"
url=http://127.0.0.1:${PORT:-8000}

start_server() {
    streamgauge serve rent.sg --state state --port "${url##*:}" &
    server=$!
    until curl -fs -o /dev/null "$url/healthz"; do kill -0 $server; sleep 0.2; done
}
post_json() { curl -sS --fail-with-body -d "$2" "$url/$1"; echo; }

printf 'size,city,rent\n30,Bern,900\n80,Oslo,2100\n55,Bern,1500\n45,Oslo,1300\n' > flats.csv
streamgauge train flats.csv --target rent --learner rls --model rent.sg

start_server
trap 'kill $server; wait $server' EXIT
post_json predict '{"key": "flat-1", "features": {"size": 60, "city": "Bern"}}'
post_json label '{"key": "flat-1", "label": 1650}'

kill -9 $server
wait $server || true
start_server
post_json label '{"key": "flat-1", "label": 1650}'
curl -sS "$url/status"; echo
