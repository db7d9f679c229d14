package server

import (
	"strconv"
	"strings"

	"github.com/mainstay/mainstay/graph"
)

const (
	mediaJSON      = "application/json"
	mediaGraphQL   = "application/graphql-response+json"
	mediaMultipart = "multipart/mixed"
	mediaEvents    = "text/event-stream"
)

// accept is what a client's Accept header lets it be sent.
type accept struct {
	// jsonType is the media type for a response in one piece, or "" when the client takes only streams.
	jsonType string
	// multipart and events are the formats of @defer and @stream in multipart responses
	// and server-sent events. Each is graph.Whole when the client does not take it.
	multipart, events graph.Delivery
	// apollo is set when the client takes Apollo's multipart subscriptions.
	apollo bool
}

// parseAccept reads Accept lines without allocating, as mime.ParseMediaType cannot.
// A wildcard stands only for JSON: a client that can take a stream says so.
func parseAccept(lines []string) accept {
	if len(lines) == 0 || lines[0] == "" {
		return accept{jsonType: mediaJSON}
	}
	var a accept
	var best float64
	for _, line := range lines {
		for item := range strings.SplitSeq(line, ",") {
			media, params, _ := strings.Cut(item, ";")
			quality, err := strconv.ParseFloat(parameter(params, "q", "1"), 64)
			if err != nil || quality <= 0 {
				continue
			}
			plain := ""
			switch strings.ToLower(strings.TrimSpace(media)) {
			case mediaGraphQL:
				plain = mediaGraphQL
			case mediaJSON:
				plain = mediaJSON
			case "*/*", "application/*":
				plain, quality = mediaJSON, quality*0.999 // a named type comes first
			case mediaEvents:
				a.events = max(a.events, deliveryOf(params))
			case mediaMultipart:
				if parameter(params, "subscriptionSpec", "") != "" {
					a.apollo = true
				} else {
					a.multipart = max(a.multipart, deliveryOf(params))
				}
			}
			if plain != "" && quality > best {
				a.jsonType, best = plain, quality
			}
		}
	}
	return a
}

// deliveryOf picks the older format for a client that names none, since all such clients read it.
func deliveryOf(params string) graph.Delivery {
	switch parameter(params, "incrementalSpec", "") {
	case "":
		return graph.Incremental2022
	case "v0.2":
		return graph.IncrementalV02
	default:
		return graph.Whole
	}
}

// parameter returns one of a media type's parameters.
func parameter(params, name, otherwise string) string {
	for param := range strings.SplitSeq(params, ";") {
		if key, text, ok := strings.Cut(param, "="); ok && strings.EqualFold(strings.TrimSpace(key), name) {
			return strings.Trim(text, " \t\"")
		}
	}
	return otherwise
}

// parts returns how a query or a mutation can be sent in parts. The framing is nil when it cannot.
func (a accept) parts() (graph.Delivery, *framing) {
	switch {
	case a.multipart == graph.IncrementalV02:
		return a.multipart, &multipartV02
	case a.multipart == graph.Incremental2022:
		return a.multipart, &multipart2022
	case a.events != graph.Whole:
		return a.events, &serverSentEvents
	default:
		return graph.Whole, nil
	}
}

// subscription returns how a subscription can be sent, or nil.
func (a accept) subscription() *framing {
	switch {
	case a.apollo:
		return &apolloSubscription
	case a.events != graph.Whole:
		return &serverSentEvents
	default:
		return nil
	}
}
