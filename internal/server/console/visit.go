package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/a-h/templ"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/portforward"
)

// visit is one request of somebody who is signed in. Its clients have that person's credential.
type visit struct {
	*Console
	w       http.ResponseWriter
	r       *http.Request
	session *signin.Session
	// namespace is that of the address, or empty for all.
	namespace string

	client  client.Client
	core    corev1client.CoreV1Interface
	ray     portforward.Ray
	history history.Finder
}

// signedIn makes a handler of a function that may fail before it has written anything.
func (c *Console) signedIn(serve func(*visit) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		v := &visit{Console: c, w: w, r: r.WithContext(ctx), session: c.owner}
		var err error
		if c.Sessions != nil {
			v.session, err = c.Sessions.Of(r)
		}
		if err == nil {
			defer context.AfterFunc(v.session.Life, cancel)()
			defer c.load.leave(v.session.User)
			err = c.load.enter(v.session.User)
		}
		if err == nil {
			err = v.prepare()
		}
		if err == nil {
			err = serve(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

func (v *visit) prepare() (err error) {
	if err := parseForm(v.r); err != nil {
		return err
	}
	namespace := v.r.PathValue("namespace")
	if namespace == "" {
		namespace = strings.TrimSpace(v.r.URL.Query().Get("namespace"))
	}
	if namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return refuse(http.StatusBadRequest, "%.80q is no namespace: a name has lower-case letters, digits and '-'.", namespace)
	}
	config := v.session.Config
	if v.client, err = client.New(config, client.Options{Scheme: v.scheme, Mapper: v.mapper}); err != nil {
		return err
	}
	v.core, err = corev1client.NewForConfig(config)
	v.namespace, v.ray = namespace, portforward.Ray{Reader: v.client, Dial: portforward.Pods{Server: config}.Dial}
	v.history = v.History
	v.history.Config, v.history.ConfigMaps = config, v.core
	return err
}

func parseForm(r *http.Request) error {
	err := r.ParseForm()
	if tooLong, is := errors.AsType[*http.MaxBytesError](err); is {
		return refuse(http.StatusRequestEntityTooLarge, "The form holds over %d MiB: shorten the text.", tooLong.Limit>>20)
	} else if err != nil {
		return refuse(http.StatusBadRequest, "The request cannot be read: %v.", err)
	}
	return nil
}

func (v *visit) ctx() context.Context { return v.r.Context() }

// wants reports whether the console's script has asked for this type, in place of a page.
func (v *visit) wants(mediaType string) bool { return v.r.Header.Get("Accept") == mediaType }

// here is the request's address, relative to the base.
func (v *visit) here() string { return "." + v.r.URL.RequestURI() }

func (v *visit) redirect(address string) {
	http.Redirect(v.w, v.r, v.base+strings.TrimPrefix(address, "./"), http.StatusSeeOther)
}

// answer is the reply to a form. It has one of Next, HTML and Problem.
type answer struct {
	// Next is the page to go to, where Notice is then shown.
	Next   string `json:"next,omitempty"`
	Notice string `json:"notice,omitempty"`
	// HTML holds elements that replace those of the same ids.
	HTML      string `json:"html,omitempty"`
	Problem   string `json:"problem,omitempty"`
	SignedOut bool   `json:"signedOut,omitempty"`
}

func (a answer) send(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(a) // It fails only for a browser that has left.
}

// done answers a form that has had its effect.
func (v *visit) done(next, notice string) error {
	answer{Next: next, Notice: notice}.send(v.w, http.StatusOK)
	return nil
}

// feedback answers a form that stays open.
func (v *visit) feedback(elements ...templ.Component) error {
	var html strings.Builder
	err := templ.Join(elements...).Render(v.ctx(), &html)
	if err == nil {
		answer{HTML: html.String()}.send(v.w, http.StatusOK)
	}
	return err
}
