# Every protection is as it comes: timeouts, breakers, shedding and limits.
schema: [../schema.graphqls]
listen: "127.0.0.1:${PORT}"
admin: { listen: "127.0.0.1:${ADMIN_PORT}" }
