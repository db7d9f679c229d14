//go:build tools

package tools

import _ "github.com/mainstay/mainstay/resolvers/typed/generate" // what `mainstay generate` runs
