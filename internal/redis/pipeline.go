package redis

import (
	"context"

	goredis "github.com/redis/go-redis/v9"
)

// Command is a command's name, followed by its arguments. It names one key.
type Command []string

// Eval returns the command that runs Lua, which reads its one key as KEYS[1].
func Eval(lua, key string, args ...string) Command {
	return append(Command{"eval", lua, "1", key}, args...)
}

// Pipeline sends commands together, and returns their replies by ctx's deadline. A reply is "" unless it is a
// string, and also when its key holds a value of the wrong type. After a broken connection a command may run twice.
func (c *Client) Pipeline(ctx context.Context, commands []Command) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	replies := make([]string, len(commands))
	return replies, c.do(func(client goredis.UniversalClient) error {
		pipe, sent := client.Pipeline(), make([]*goredis.Cmd, len(commands))
		for i, command := range commands {
			args := make([]any, len(command))
			for at, arg := range command {
				args[at] = arg
			}
			sent[i] = pipe.Do(ctx, args...)
		}
		if _, err := pipe.Exec(ctx); isFailure(err) {
			return err
		}
		for i, command := range sent {
			if err := command.Err(); isFailure(err) {
				return err
			}
			replies[i], _ = command.Val().(string)
		}
		return nil
	})
}

func isFailure(err error) bool {
	return err != nil && err != goredis.Nil && !goredis.HasErrorPrefix(err, "WRONGTYPE") //nolint:errorlint // go-redis never wraps Nil
}
