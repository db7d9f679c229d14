// Bench measures Mainstay beside its peers and prints Markdown tables.
// Start it with scripts/bench, which installs what it needs.
package main

import (
	"github.com/mainstay/mainstay/bench/failure"
	"github.com/mainstay/mainstay/bench/harness"
	"github.com/mainstay/mainstay/bench/scaling"
	"github.com/mainstay/mainstay/bench/slowpage"
	"github.com/mainstay/mainstay/bench/speed"
	"github.com/mainstay/mainstay/bench/startup"
	"github.com/mainstay/mainstay/bench/writes"
)

func main() {
	harness.Main(
		speed.Command, // the default
		speed.Wide,
		slowpage.Command,
		scaling.Command,
		startup.Command,
		writes.Command,
		failure.Command,
	)
}
