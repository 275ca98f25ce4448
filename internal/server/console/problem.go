package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
	"github.com/raykeeper/raykeeper/internal/server/signin"
	"github.com/raykeeper/raykeeper/internal/task/history"
	"github.com/raykeeper/raykeeper/internal/task/live"
	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// problem is an error as a person is told of it.
type problem struct {
	status int
	text   string
}

func (p problem) Error() string { return p.text }

func refuse(status int, format string, args ...any) error {
	return problem{status, fmt.Sprintf(format, args...)}
}

func problemOf(err error) problem {
	if known, is := errors.AsType[problem](err); is {
		return known
	}
	status := http.StatusUnprocessableEntity
	failed, unanswered := errors.AsType[*url.Error](err)
	switch {
	case errors.Is(err, signin.ErrUnknown), apierrors.IsUnauthorized(err):
		return problem{http.StatusUnauthorized, "You are signed out, or Kubernetes no longer accepts your credential."}
	case apierrors.IsForbidden(err), errors.Is(err, history.ErrForbidden):
		status = http.StatusForbidden
	case meta.IsNoMatchError(err):
		return problem{http.StatusNotFound, sentence(err.Error() + ": apply the chart's CRDs")}
	case apierrors.IsNotFound(err), errors.Is(err, history.ErrNotFound), errors.Is(err, history.ErrNoServer),
		errors.Is(err, live.ErrUnwatched):
		status = http.StatusNotFound
	case unanswered:
		return problem{http.StatusBadGateway, sentence("no answer came: " + failed.Err.Error())}
	case errors.Is(err, context.DeadlineExceeded), apierrors.IsServiceUnavailable(err), apierrors.IsInternalError(err):
		status = http.StatusBadGateway
	}
	return problem{status, sentence(err.Error())}
}

// sentence makes one of an error's text, without what looks like a secret.
func sentence(text string) string { return pages.Sentence(redact.Text(text)) }

// show takes the place of what could not be read.
func (p problem) show(more ...templ.Component) templ.Component {
	icon, title := "alert", "That did not work"
	switch p.status {
	case http.StatusUnauthorized:
		icon, title = "lock", "Not signed in"
	case http.StatusForbidden:
		icon, title = "lock", "You may not see this"
	case http.StatusNotFound:
		icon, title = "search", "Not found"
	case http.StatusBadGateway:
		icon, title = "unplugged", "The cluster does not answer"
	}
	return pages.Card("", pages.Blank(icon, title, p.text, more...))
}

// streamed is the problem as an event's data.
func (v *visit) streamed(p problem) map[string]any {
	return map[string]any{"text": p.text, "signedOut": v.mustSignIn(p)}
}

func (v *visit) mustSignIn(p problem) bool {
	return p.status == http.StatusUnauthorized && v.Sessions != nil
}

// fail tells of an error in the form that the request has asked for.
func (v *visit) fail(err error) {
	switch p := problemOf(err); {
	case v.wants(eventStream):
		openStream(v.w).send("problem", v.streamed(p))
	case v.r.Method != http.MethodGet || v.wants("application/json"):
		answer{Problem: p.text, SignedOut: v.mustSignIn(p)}.send(v.w, p.status)
	case v.mustSignIn(p):
		v.redirect(pages.With("signin", "next", v.here()))
	default:
		var more templ.Component
		section, _, below := strings.Cut(strings.TrimPrefix(v.r.URL.Path, "/"), "/")
		if p.status == http.StatusForbidden && !below {
			more = pages.AskNamespace(section)
		}
		frame, _ := v.frame(http.StatusText(p.status), sectionAt(section)) // A frame that lacks the namespaces will do.
		v.writePage(p.status, frame, []templ.Component{p.show(more)})
	}
}

// sectionAt returns the path of a list if the text is one, and else that of the overview.
func sectionAt(text string) string {
	for _, section := range pages.Sections {
		if section.Path == text {
			return text
		}
	}
	return ""
}
