package startup

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/mainstay/mainstay/bench/harness"
)

// largeSupergraphs times routers from their start, through a query that they must plan, to the same query again.
func largeSupergraphs(ctx context.Context, lab *harness.Lab) error {
	listener, err := net.Listen("tcp", subgraphAddress)
	if err != nil {
		return err
	}
	subgraphs := &http.Server{Handler: http.HandlerFunc(serveSubgraph), ReadHeaderTimeout: time.Minute}
	defer func() { _ = subgraphs.Close() }()
	go func() { _ = subgraphs.Serve(listener) }() // a server that stops fails the check of the answer

	table := harness.NewTable("Large supergraphs", "Router", "Subgraphs", "Schema, kB", "Start to first answer, ms", "First query, ms", "Second query, ms", "Memory, MB")
	file := filepath.Join(lab.Temp, "supergraph.graphql")
	ours := harness.Mainstay("bench/startup/mainstay.yaml", "SUPERGRAPH="+file)
	hive := harness.HiveGateway("bench/peers/routers/hive.config.js", file)
	for _, run := range []struct {
		router    harness.Contender
		subgraphs int
	}{{ours, 25}, {ours, 100}, {ours, 400}, {hive, 100}} {
		schema := supergraph(run.subgraphs)
		if err := os.WriteFile(file, []byte(schema), 0o644); err != nil {
			return err
		}
		figures, err := measureRouter(ctx, lab, run.router, run.subgraphs)
		if err != nil {
			return fmt.Errorf("%s on %d subgraphs: %w", run.router.Name, run.subgraphs, err)
		}
		row := append([]string{run.router.Name, fmt.Sprint(run.subgraphs), harness.Number(float64(len(schema)) / 1e3)}, figures...)
		log.Println(row)
		table.Add(row...)
	}
	fmt.Print(table)
	return nil
}

func measureRouter(ctx context.Context, lab *harness.Lab, router harness.Contender, subgraphs int) (figures []string, _ error) {
	page, pageAnswer := productPage(subgraphs)
	start := time.Now()
	gateway, err := router.StartOn(ctx, lab, harness.AllCores)
	if err != nil {
		return nil, err
	}
	defer gateway.Stop()
	for _, step := range []struct {
		query  string
		answer object
	}{{"{ __typename }", object{"__typename": "Query"}}, {page, pageAnswer}, {page, pageAnswer}} {
		body, err := gateway.Query(ctx, step.query, "Bearer someone")
		if err != nil {
			return nil, err
		}
		figures = append(figures, harness.Number(time.Since(start).Seconds()*1e3))
		if err := harness.Answers(step.answer)(body); err != nil {
			return nil, err
		}
		start = time.Now()
	}
	memory, err := gateway.Memory()
	return append(figures, harness.Number(float64(memory.Now)/1e6)), err
}
