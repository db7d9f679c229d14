# Paths are relative to this file. ${NAME:-default} reads the environment.
schema:
  - harbour.graphqls
  - overlay.graphqls
  - library.graphqls
  - kennel.graphqls

services:
  kennel:
    url: ${KENNEL_URL:-https://kennel.example/v1}
    # These go with every caller's requests, unless empty. To send each
    # caller's own instead, list the header under `forward`.
    headers:
      authorization: ${KENNEL_AUTHORIZATION:-} # "Basic BASE64"
  library:
    url: ${LIBRARY_URL:-http://127.0.0.1:4001/api}?key=${LIBRARY_KEY:-}
  harbour:
    url: ${HARBOUR_URL:-https://north.harbour.example/v2}
    keys: snake_case
    forwardCookies: [locale]
    # These go with every caller's requests, unless empty. To send each
    # caller's own instead, list the header under `forward`.
    headers:
      authorization: ${HARBOUR_AUTHORIZATION:-} # "Bearer TOKEN"
      x-api-key: ${HARBOUR_API_KEY:-}
