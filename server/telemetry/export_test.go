package telemetry

// These let tests record a call with a latency of their choice.

type CallEnd = callEnd

var RecordCall = (*Telemetry).recordCall
