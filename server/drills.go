package server

import (
	"strings"
	"time"

	"github.com/mainstay/mainstay/resolvers"
)

const (
	drillHeader = "Mainstay-Drill"
	// longStall is longer than every default timeout.
	longStall = time.Minute
)

// parseDrills reads a list such as "social=fail, Product.reviews=2s, search=stall".
func (h *handler) parseDrills(lines []string) ([]resolvers.Drill, *requestError) {
	var drills []resolvers.Drill
	for item := range strings.SplitSeq(strings.Join(lines, ","), ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		target, action, _ := strings.Cut(item, "=")
		drill := resolvers.Drill{Target: strings.TrimSpace(target)}
		if !h.makesCalls(drill.Target) {
			return nil, invalidRequest("%s: %q is neither a service nor a Type.field that makes a call.", drillHeader, drill.Target)
		}
		switch action = strings.ToLower(strings.TrimSpace(action)); action {
		case "", "fail":
		case "stall":
			drill.Stall = longStall
		default:
			var err error
			if drill.Stall, err = time.ParseDuration(action); err != nil || drill.Stall <= 0 {
				return nil, invalidRequest("%s: %q is not fail, stall or a delay such as 2s.", drillHeader, action)
			}
		}
		drills = append(drills, drill)
	}
	return drills, nil
}

func (h *handler) makesCalls(target string) bool {
	typeName, fieldName, _ := strings.Cut(target, ".")
	if object := h.Schema.Objects[typeName]; object != nil && object.Fields[fieldName] != nil {
		return object.Fields[fieldName].Source != nil
	}
	return h.Config.Services[target] != nil
}
