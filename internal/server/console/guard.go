package console

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"sync"

	"github.com/raykeeper/raykeeper/internal/task/manifest"
)

// policy admits only the console's own files, and no inline script or style. Nothing else of this origin can be loaded as a
// script: the API wants a header that a page cannot add, and a log goes out as plain text.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'self'; frame-ancestors 'none'"

// maxForm holds the largest manifest twice, as an edit does, with the growth that a form's encoding brings.
const maxForm = 4 * manifest.MaxDocumentBytes

// guarded adds what every reply of the console needs, and refuses the writes of other origins' pages. A sibling host, such
// as that of a Ray dashboard, is another origin.
func guarded(next http.Handler) http.Handler {
	protected := http.NewCrossOriginProtection().Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		protected.ServeHTTP(w, r)
	})
}

//go:embed static
var static embed.FS

// staticPath holds a digest of the files, so that a browser may keep them for ever.
var staticPath = sync.OnceValue(func() string {
	digest := sha256.New()
	names, _ := fs.Glob(static, "static/*") // They are built in.
	for _, name := range names {
		content, _ := static.ReadFile(name)
		digest.Write(content)
	}
	return fmt.Sprintf("static/%x/", digest.Sum(nil)[:6])
})

// mediaTypes are given here, since Windows takes them from its registry, where that of scripts is often wrong.
var mediaTypes = map[string]string{".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml"}

func staticFiles() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "max-age=31536000, immutable")
		w.Header().Set("Content-Type", mediaTypes[path.Ext(r.URL.Path)])
		http.ServeFileFS(w, r, static, "static/"+path.Base(r.URL.Path))
	})
}
