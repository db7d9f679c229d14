# Paths are relative to this file. ${NAME:-default} reads the environment.
schema:
  - ledger.graphqls

services:
  ledger:
    url: ${LEDGER_URL:-http://127.0.0.1:4001}
    keys: snake_case
