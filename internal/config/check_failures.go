package config

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/mainstay/mainstay/internal/credential"
)

// checkFailureSettings checks the settings that say what a service's failures mean.
func (l *loader) checkFailureSettings(path string, s *Service) {
	for i, status := range s.NotTaken {
		if status < 300 || status > 599 {
			l.fail(item(path+".notTaken", i), "List statuses from 300 to 599, as in [502].", "is not the status of a failure")
		}
	}
	for _, code := range slices.Sorted(maps.Keys(s.ErrorCodes)) {
		if status := s.ErrorCodes[code]; status < 400 || status > 599 {
			l.fail(join(path+".errorCodes", code), "Give a status from 400 to 599, as in SOLD_OUT: 409.", "is not the status of a failure")
		}
	}
	l.hostPath(path+".health", &s.Health, "/healthz")
	l.hostPath(path+".subscriptions", &s.Subscriptions, "/graphql/stream")
	l.checkCredentials(path, s)
}

// hostPath checks and escapes an optional path from the root of a service's host.
func (l *loader) hostPath(path string, text *string, example string) {
	if *text == "" {
		return
	}
	if parsed, err := url.ParseRequestURI(*text); err != nil || (*text)[0] != '/' || strings.ContainsAny(*text, " #") {
		l.fail(path, "Start at the root of the service's host, as in "+example+".", "is not a path")
	} else {
		*text = parsed.RequestURI()
	}
}

func (l *loader) checkCredentials(path string, s *Service) {
	for i, name := range s.Credentials {
		if !httpguts.ValidHeaderFieldName(name) || strings.Contains(name, "*") {
			l.fail(item(path+".credentials", i), "Name each header in full, as in [x-tenant-key].", "is not a header's name")
		}
	}
	if l.cfg.Sets(path + ".credentials") {
		return
	}
	for i, name := range s.Forward {
		if at := item(path+".forward", i); credential.LooksLikeProof(name) && l.cfg.Knows(at) {
			p := l.cfg.Problem(at, fmt.Sprintf("%s names %s, which looks like a credential but is not declared as one", at, name),
				fmt.Sprintf("If it proves who the caller is, add credentials: [%s], or one caller's 401 counts as an outage. If not, add credentials: [].", strings.ToLower(name)))
			p.Warning = true
			l.problems = append(l.problems, p)
		}
	}
}
