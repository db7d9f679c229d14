package config

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

// OAuth2 is how a service's access tokens are fetched, with the client credentials grant.
type OAuth2 struct {
	TokenURL     string   `yaml:"tokenUrl"`
	ClientID     string   `yaml:"clientId"`
	ClientSecret Secret   `yaml:"clientSecret"`
	Scopes       []string `yaml:"scopes"`
	// Params holds more parameters of the request, such as audience or resource.
	Params map[string]string `yaml:"params"`
}

// Identity differs whenever the settings do, but not when the secret's file is rotated. It holds the secret, and is "" for nil.
func (o *OAuth2) Identity() string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%q %q %q %q %q", o.TokenURL, o.ClientID, o.ClientSecret.Identity(), o.Scopes, o.Params)
}

func (l *loader) checkOAuth2(service string, s *Service) {
	path, o := service+".oauth2", s.OAuth2
	l.url(path+".tokenUrl", o.TokenURL, "https", "http")
	l.required(path+".clientId", o.ClientID)
	l.required(path+".clientSecret", o.ClientSecret.Value())
	for param, setting := range map[string]string{"scope": "scopes", "client_id": "clientId", "client_secret": "clientSecret"} {
		if _, set := o.Params[param]; set {
			l.fail(path+".params."+param, "Use oauth2."+setting+".", "has a setting of its own")
		}
	}
	const conflict = "sets Authorization, which holds the oauth2 token"
	for name := range s.Headers {
		if http.CanonicalHeaderKey(name) == "Authorization" && s.Headers[name].Value() != "" {
			l.fail(service+".headers."+name, "Keep one of them.", conflict)
		}
	}
	if at := slices.Index(s.Forward, "Authorization"); at >= 0 {
		l.fail(item(service+".forward", at), "Remove it. To name the caller, send a claim in a field's `headers`.", conflict)
	}
	for _, instance := range s.URL {
		if u, err := url.Parse(instance); err == nil && u.User != nil {
			l.fail(service+".url", "Remove its user and password.", conflict)
		}
	}
}
