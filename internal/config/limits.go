package config

import "time"

// Bytes is a size, written as a number of bytes or as "32MB".
type Bytes int64

// Limits bound what one client or one service can cost. A refusal names its
// limit as the settings do, as in "limits.depth".
type Limits struct {
	Body          Bytes         `yaml:"body"`          // of one request
	Tokens        int           `yaml:"tokens"`        // in one document
	Depth         int           `yaml:"depth"`         // of selections
	Fields        int           `yaml:"fields"`        // in one operation, with fragments expanded
	Aliases       int           `yaml:"aliases"`       // in one operation, with fragments expanded
	Batch         int           `yaml:"batch"`         // operations in one request
	Calls         int           `yaml:"calls"`         // to services, for one request or connection
	Memory        Bytes         `yaml:"memory"`        // for one request or connection
	Compute       time.Duration `yaml:"compute"`       // in jq, for one request or connection
	Request       Bytes         `yaml:"request"`       // of one request to a REST service
	Reply         Bytes         `yaml:"reply"`         // of one upstream reply, decompressed
	Response      Bytes         `yaml:"response"`      // of one response
	Subscriptions int           `yaml:"subscriptions"` // on one connection
	RequestTime   time.Duration `yaml:"requestTime"`   // to send a request
	Cache         Bytes         `yaml:"cache"`         // of all that @cache holds
	Backlog       int           `yaml:"backlog"`       // queued writes for one service
}

// DefaultLimits returns limits that honest use stays well below.
func DefaultLimits() Limits {
	return Limits{
		Body:          2 << 20,
		Tokens:        50_000,
		Depth:         32,
		Fields:        20_000,
		Aliases:       5_000,
		Batch:         50,
		Calls:         5_000,
		Memory:        128 << 20,
		Compute:       2 * time.Second,
		Request:       32 << 20,
		Reply:         32 << 20,
		Response:      64 << 20,
		Subscriptions: 100,
		RequestTime:   10 * time.Second,
		Cache:         64 << 20,
		Backlog:       100_000,
	}
}
