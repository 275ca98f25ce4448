package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
)

const (
	// CallbackPath is where a provider sends the browser back to.
	CallbackPath = "/signin/callback"

	// flowCookie holds what a sign-in began with, for flowLife.
	flowCookie Cookie = "raykeeper-signin"
	flowLife          = 10 * time.Minute
)

// OIDC signs people in at a provider. Their ID token is their credential, so the API server must trust that provider.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Scopes                         []string
	// ConsoleURL is the console's address in a browser.
	ConsoleURL string
	// Client calls the provider.
	Client *http.Client
}

// discover asks at each sign-in, so that a provider which is away holds up nothing else.
func (o *OIDC) discover(ctx context.Context) (*oauth2.Config, *oidc.IDTokenVerifier, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, o.Client), o.Issuer)
	if err != nil {
		return nil, nil, fmt.Errorf("the server cannot reach the provider at %s: %w", o.Issuer, err)
	}
	return &oauth2.Config{
		ClientID: o.ClientID, ClientSecret: o.ClientSecret, Endpoint: provider.Endpoint(), RedirectURL: o.ConsoleURL + CallbackPath,
		Scopes: append([]string{oidc.ScopeOpenID}, o.Scopes...),
	}, provider.Verifier(&oidc.Config{ClientID: o.ClientID}), nil
}

// Begin returns the provider's page for a sign-in that is to end at the console's page next.
func (o *OIDC) Begin(w http.ResponseWriter, r *http.Request, next string) (string, error) {
	config, _, err := o.discover(r.Context())
	if err != nil {
		return "", err
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	flowCookie.Set(w, r, url.Values{"state": {state}, "nonce": {nonce}, "verifier": {verifier}, "next": {next}}.Encode(), flowLife)
	return config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), nil
}

// Finish takes the provider's answer, starts a session, and returns the page that Begin was given.
func (o *OIDC) Finish(w http.ResponseWriter, r *http.Request, sessions *Sessions) (next string, err error) {
	flow, _ := url.ParseQuery(flowCookie.Get(r)) // A damaged one has no state.
	answer := r.URL.Query()
	if flow.Get("state") == "" || flow.Get("state") != answer.Get("state") {
		return "", errors.New("this sign-in did not begin in this browser, or took over ten minutes: try again")
	}
	flowCookie.Clear(w, r)
	if answer.Has("error") {
		return "", fmt.Errorf("the provider refuses the sign-in: %.200s", cmp.Or(answer.Get("error_description"), answer.Get("error")))
	}
	// The context stays with the session, for its refreshes.
	ctx := oidc.ClientContext(context.Background(), o.Client)
	config, verifier, err := o.discover(ctx)
	if err != nil {
		return "", err
	}
	granted, err := config.Exchange(ctx, answer.Get("code"), oauth2.VerifierOption(flow.Get("verifier")))
	if err != nil {
		return "", fmt.Errorf("the provider gives no token: %w", err)
	}
	credential, claims, err := idTokenOf(ctx, verifier, granted)
	if err != nil {
		return "", err
	} else if claims.Nonce != flow.Get("nonce") {
		return "", errors.New("the provider's token is for another sign-in: try again")
	}
	err = sessions.start(w, r, oauth2.ReuseTokenSource(credential, &refresher{config, verifier, o.Client, granted.RefreshToken}))
	if errors.Is(err, ErrUnknown) {
		err = fmt.Errorf("the provider has signed you in, but Kubernetes does not accept its token. "+
			"The API server must trust the issuer %s and the audience %s", o.Issuer, o.ClientID)
	}
	return flow.Get("next"), err
}

// idTokenOf returns the ID token of a grant, in the form in which a transport sends it.
func idTokenOf(ctx context.Context, verifier *oidc.IDTokenVerifier, granted *oauth2.Token) (*oauth2.Token, *oidc.IDToken, error) {
	raw, _ := granted.Extra("id_token").(string)
	claims, err := verifier.Verify(ctx, raw)
	if err != nil {
		return nil, nil, fmt.Errorf("the provider gives no valid ID token: %w", err)
	}
	return &oauth2.Token{AccessToken: raw, Expiry: claims.Expiry}, claims, nil
}

// refresher gets a new ID token whenever it is asked. The oauth2 package's own source goes by the access token's expiry.
type refresher struct {
	config       *oauth2.Config
	verifier     *oidc.IDTokenVerifier
	client       *http.Client
	refreshToken string
}

func (f *refresher) Token() (*oauth2.Token, error) {
	if f.refreshToken == "" {
		return nil, fmt.Errorf("%w: the provider's token has expired", ErrUnknown)
	}
	ctx := oidc.ClientContext(context.Background(), f.client)
	granted, err := f.config.TokenSource(ctx, &oauth2.Token{RefreshToken: f.refreshToken}).Token()
	var credential *oauth2.Token
	if err == nil {
		f.refreshToken = granted.RefreshToken
		credential, _, err = idTokenOf(ctx, f.verifier, granted)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: the provider does not renew its token: %w", ErrUnknown, err)
	}
	return credential, nil
}
