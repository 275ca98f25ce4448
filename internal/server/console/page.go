package console

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/a-h/templ"
	"golang.org/x/sync/errgroup"

	"github.com/raykeeper/raykeeper/internal/server/console/pages"
)

// partTimeout bounds the making of one part.
const partTimeout = 45 * time.Second

// page is a stack of parts. Its address gives the document, or to the console's script a stream of the parts that change.
type page struct {
	title string
	// section is the path of the list that the page belongs to, and keep the rest of that list's query.
	section string
	keep    map[string]string
	parts   []part
}

// part is a piece of a page.
type part struct {
	id string
	// first is what the document has. Without it, the document waits for make.
	first templ.Component
	// make is nil for a part that never changes. It may return nil for nothing.
	make func(context.Context) (templ.Component, error)
	// The part is made again when version gives something else after a change in the index, and also every so often.
	// Between two makings there is at least rest.
	version     func() any
	every, rest time.Duration
	// vital means that the page is of no use if the part fails. Any other shows its failure in its own place.
	vital bool
}

func fixed(content templ.Component) part { return part{first: content} }

func (v *visit) show(p page) error {
	if v.wants(eventStream) {
		v.stream(p.parts)
		return nil
	}
	contents, frame := make([]templ.Component, len(p.parts)), pages.Frame{}
	group, ctx := errgroup.WithContext(v.ctx())
	group.Go(func() (err error) {
		frame, err = v.frame(p.title, p.section)
		return err
	})
	for i, part := range p.parts {
		group.Go(func() (err error) {
			contents[i] = part.first
			if part.first == nil {
				contents[i], err = part.content(ctx)
			}
			if part.make != nil {
				contents[i] = pages.Part(part.id, contents[i])
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	frame.Keep, frame.Live = p.keep, slices.ContainsFunc(p.parts, func(part part) bool { return part.make != nil })
	v.writePage(http.StatusOK, frame, contents)
	return nil
}

// content fails only for a vital part, and for somebody who is no longer signed in.
func (p part) content(ctx context.Context) (templ.Component, error) {
	ctx, cancel := context.WithTimeout(ctx, partTimeout)
	defer cancel()
	content, err := p.make(ctx)
	if err == nil || p.vital || problemOf(err).status == http.StatusUnauthorized {
		return content, err
	}
	return problemOf(err).show(), nil
}

// frame returns all that it can, also with an error.
func (v *visit) frame(title, section string) (pages.Frame, error) {
	frame := pages.Frame{
		Base: v.base, Static: staticPath(), Title: title, Here: v.here(), Section: section, Namespace: v.namespace,
		User: v.session.User, SignOut: v.Sessions != nil,
	}
	var err error
	frame.Namespaces, err = v.namespaces(v.ctx())
	if v.namespace != "" && !slices.Contains(frame.Namespaces, v.namespace) {
		frame.Namespaces = append(frame.Namespaces, v.namespace)
	}
	return frame, err
}

func (v *visit) writePage(status int, frame pages.Frame, contents []templ.Component) {
	templ.Handler(pages.Page(frame, contents), templ.WithStatus(status)).ServeHTTP(v.w, v.r)
}
