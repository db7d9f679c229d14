package casetest_test

import (
	"testing"

	"github.com/mainstay/mainstay/cli/casetest"
)

func TestEverySource(t *testing.T) { casetest.Run(t, "../testdata/shop/mainstay.yaml") }

func TestSupergraph(t *testing.T) { casetest.Run(t, "../testdata/federation/mainstay.yaml") }
