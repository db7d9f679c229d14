package redis

import (
	"context"
	"errors"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// The ids that lie before and after all the messages of a stream.
const (
	StreamStart = "0-0"
	StreamEnd   = "+"
)

// Message is an entry of a stream.
type Message struct {
	ID     string
	Fields map[string]string
}

// LastID returns the id of a stream's last message that is not after upTo, or [StreamStart].
func (c *Client) LastID(ctx context.Context, stream, upTo string) (id string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = c.do(func(client goredis.UniversalClient) error {
		last, err := client.XRevRangeN(ctx, stream, upTo, "-", 1).Result()
		if id = StreamStart; len(last) > 0 {
			id = last[0].ID
		}
		return err
	})
	return id, err
}

// Read returns up to count of the messages that follow an id. If there are none, it waits for some, for about block.
func (c *Client) Read(ctx context.Context, stream, after string, count int, block time.Duration) (messages []Message, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err = c.do(func(client goredis.UniversalClient) error {
		streams, err := client.XRead(ctx, &goredis.XReadArgs{Streams: []string{stream, after}, Count: int64(count), Block: block}).Result()
		for _, s := range streams {
			for _, m := range s.Messages {
				fields := make(map[string]string, len(m.Values))
				for name, v := range m.Values {
					fields[name], _ = v.(string)
				}
				messages = append(messages, Message{m.ID, fields})
			}
		}
		if errors.Is(err, goredis.Nil) {
			return nil
		}
		return err
	})
	return messages, err
}
