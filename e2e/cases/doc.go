// Package cases tests the gateway from outside. Each file under testdata is one
// txtar archive: a description, then sections that are played in order against a
// real gateway and mock services on loopback.
//
//	schema     The schema.
//	settings   Changes to the settings. By default there are two mock services,
//	           shop and social, and one named down that refuses connections. All
//	           timeouts are long, so that only a case's own can fire.
//	services   Replies, which replace any earlier ones for the same requests.
//	query      Starts a step. "query ×N" sends it N times and judges the last, and
//	           "query &" leaves it running until the next plain query has ended.
//
// After a query come any of:
//
//	variables  JSON.
//	headers    Request headers, one on each line.
//	claims     JSON for a token that is signed and sent.
//	result     The data as JSON, key order included, and then a line for each
//	           "error: PATH CODE" and "degraded: PATH CODE SERVED".
//	response   The whole body as JSON, less the request ids.
//	returned   Header lines that the response must have.
//	calls      All requests that the services got in the step, in any order, as
//	           "shop GET /path", with " ×N" for repeats.
//
// A reply is a request's line, then indented instructions. A request that is
// listed twice gets its replies in turn, and then the last again.
//
//	shop GET /products/1
//	  expect Name: value     The request must have this header; no value means none.
//	  expect body TEXT       The request must have this body.
//	  await social GET /x    Wait for that request to arrive, or for "… ×N" of them.
//	  delay 200ms
//	  header Name: value
//	  200 {"id": 1}          The status, and a body that may go on over more lines.
//	  hang | reset | cut TEXT | endless    In place of a status.
//
// In every case, a request with no reply is a failure, and so is a response that
// holds a service's address or the word PRIVATE, or a log that holds the word SECRET.
package cases
