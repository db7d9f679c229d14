package token

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/mainstay/mainstay/internal/config"
	"github.com/mainstay/mainstay/resolvers/transport"
)

// Issuer fetches tokens with the client credentials grant, one at a time.
type Issuer struct {
	Settings *config.OAuth2
	Client   *http.Client
	// Excerpt makes the issuer's words fit for the log, given the secrets that it was sent.
	Excerpt func(said string, sent ...string) string

	// inBody is set once the issuer has taken the client's credentials in the body, and not as Basic authorization.
	inBody bool
}

// Fetch returns a new token. Its error says how to put things right, and holds no secret.
//
// Left to choose a way to authenticate, the library tries the second after any failure and reports only
// that one's error, so an issuer's "invalid_scope" would come out as a wrong secret.
func (i *Issuer) Fetch(ctx context.Context) (*Token, error) {
	secret, began := i.Settings.ClientSecret.Value(), time.Now()
	got, err := i.ask(ctx, secret, i.inBody)
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && mayBeAboutTheClient(refusal) {
		first := err
		if got, err = i.ask(ctx, secret, !i.inBody); err == nil {
			i.inBody = !i.inBody
		} else if second, ok := errors.AsType[*oauth2.RetrieveError](err); ok && mayBeAboutTheClient(second) {
			err = first
		}
	}
	switch {
	case err != nil:
		return nil, i.explain(err, secret)
	case !httpguts.ValidHeaderFieldValue(got.AccessToken):
		return nil, errors.New("the token has a character that a header cannot carry; check oauth2.tokenUrl")
	case !got.Expiry.IsZero():
		got.Expiry = got.Expiry.Add(-time.Since(began)) // its life may have begun as soon as it was asked for
	}
	return &Token{Header: "Bearer " + got.AccessToken, Expiry: got.Expiry}, nil
}

func (i *Issuer) ask(ctx context.Context, secret string, inBody bool) (*oauth2.Token, error) {
	s := i.Settings
	grant := clientcredentials.Config{
		TokenURL: s.TokenURL, ClientID: s.ClientID, ClientSecret: secret, Scopes: s.Scopes,
		EndpointParams: url.Values{}, AuthStyle: oauth2.AuthStyleInHeader,
	}
	if inBody {
		grant.AuthStyle = oauth2.AuthStyleInParams
	}
	for name, text := range s.Params {
		grant.EndpointParams.Set(name, text)
	}
	client := *i.Client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the secret goes nowhere else
	return grant.Token(context.WithValue(ctx, oauth2.HTTPClient, &client))
}

// mayBeAboutTheClient reports whether the other way to authenticate might have been accepted.
func mayBeAboutTheClient(refusal *oauth2.RetrieveError) bool {
	switch refusal.ErrorCode {
	case "invalid_scope", "invalid_target", "unsupported_grant_type":
		return false
	}
	status := refusal.Response.StatusCode
	return transport.OK(status) || status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}

// hints is by the error codes of RFC 6749 and RFC 8707.
var hints = map[string]string{
	"invalid_client":         wrongClient,
	"invalid_scope":          "check oauth2.scopes, and that the issuer allows the client to have them",
	"invalid_target":         "check the resource or audience in oauth2.params",
	"unauthorized_client":    "check oauth2.clientSecret, and that the issuer allows the client the client_credentials grant",
	"unsupported_grant_type": "have the issuer allow the client_credentials grant",
}

const wrongClient = "check oauth2.clientId and oauth2.clientSecret"

func (i *Issuer) explain(err error, secret string) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("%w; check that oauth2.tokenUrl is the issuer's token endpoint, and can be reached", transport.WithoutURL(err))
	}
	status, hint := refusal.Response.StatusCode, hints[refusal.ErrorCode]
	switch {
	case hint != "":
	case status == http.StatusUnauthorized:
		hint = wrongClient
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		hint = "the gateway will ask again"
	case refusal.ErrorCode == "":
		hint = "check that oauth2.tokenUrl is the issuer's token endpoint"
	default:
		hint = "check oauth2.scopes and oauth2.params, such as the audience"
	}
	if refusal.ErrorCode == "" {
		return fmt.Errorf("the issuer answered %d; %s", status, hint)
	}
	basic := http.Request{Header: http.Header{}}
	basic.SetBasicAuth(url.QueryEscape(i.Settings.ClientID), url.QueryEscape(secret))
	said := i.Excerpt(refusal.ErrorCode+": "+refusal.ErrorDescription, secret, url.QueryEscape(secret), basic.Header.Get("Authorization"))
	return fmt.Errorf("the issuer answered %d %s; %s", status, said, hint)
}
