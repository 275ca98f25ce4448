package server

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/raykeeper/raykeeper/internal/task/preview"
)

// EnvClientSecret names the variable with the OIDC client's secret, which a flag would show to all who can read the Pod.
const EnvClientSecret = "OIDC_CLIENT_SECRET"

// Web is the settings of the console and of the API.
type Web struct {
	ConsoleURL, DashboardDomain string
	OIDC                        OIDC
	Operator                    preview.Operator

	// The rest are KubeRay's.
	V2, Metrics            bool
	AllowedOrigin, LogFile string
}

// OIDC names a provider.
type OIDC struct {
	Issuer, ClientID, CAFile string
	Scopes                   []string
}

// flagsOfV1 are those of KubeRay's API server that served only V1.
var flagsOfV1 = []string{"rpcPortFlag", "grpc_timeout", "localSwaggerPath"}

func (w *Web) addFlags(flags *pflag.FlagSet, address *string) {
	flags.StringVar(&w.ConsoleURL, "console-url", "", "the console's address in a browser, such as https://ray.example.com; OIDC needs it")
	flags.StringVar(&w.DashboardDomain, "dashboard-domain", "",
		"domain whose wildcard leads to this server, for the hosts of Ray's dashboards")
	flags.StringVar(&w.OIDC.Issuer, "oidc-issuer-url", "", "OIDC provider to sign in at, which the API server must trust too")
	flags.StringVar(&w.OIDC.ClientID, "oidc-client-id", "", "the console's client id there; its secret goes in $"+EnvClientSecret)
	flags.StringSliceVar(&w.OIDC.Scopes, "oidc-scopes", []string{"email", "profile"}, "scopes to ask for beside openid")
	flags.StringVar(&w.OIDC.CAFile, "oidc-ca-file", "", "file with the authority of the provider's certificate, if that is a private one")
	w.Operator.AddFlags(flags)

	flags.StringVar(address, "httpPortFlag", *address, "KubeRay's name for --address")
	flags.BoolVar(&w.V2, "enable-api-server-v2", true, "serve the V2 routes of KubeRay's API server")
	flags.BoolVar(&w.Metrics, "collectMetricsFlag", true, "serve /metrics, to those who may get that path of the API server")
	flags.StringVar(&w.AllowedOrigin, "cors-allow-origin", "", "an origin, or *, whose pages may call the API with a token")
	flags.StringVar(&w.LogFile, "logFilePath", "", "file that gets the log too")
	for _, name := range flagsOfV1 {
		flags.String(name, "", "has no effect, and is logged as such: KubeRay uses it only for V1")
	}
}

// isOrigin reports whether a text is a scheme and a host, and nothing more.
func isOrigin(text string) bool {
	parsed, err := url.Parse(text)
	return err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Host != "" &&
		text == parsed.Scheme+"://"+parsed.Host
}

func (w *Web) check() (errs []error) {
	if w.ConsoleURL != "" && !isOrigin(strings.TrimSuffix(w.ConsoleURL, "/")) {
		errs = append(errs, fmt.Errorf("--console-url is %q: give one such as https://ray.example.com, without a path", w.ConsoleURL))
	}
	if w.DashboardDomain != "" && len(validation.IsDNS1123Subdomain(w.DashboardDomain)) > 0 {
		errs = append(errs, fmt.Errorf("--dashboard-domain is %q: give one such as ray.example.com, without the wildcard",
			w.DashboardDomain))
	}
	if w.AllowedOrigin != "" && w.AllowedOrigin != "*" && !isOrigin(w.AllowedOrigin) {
		errs = append(errs, fmt.Errorf("--cors-allow-origin is %q: give * or one origin, such as https://app.example.com", w.AllowedOrigin))
	}
	switch o := w.OIDC; {
	case o.Issuer == "" && o.ClientID == "" && o.CAFile == "":
	case !strings.HasPrefix(o.Issuer, "https://"):
		errs = append(errs, fmt.Errorf("--oidc-issuer-url is %q: give the https:// address that the API server trusts", o.Issuer))
	case o.ClientID == "":
		errs = append(errs, errors.New("--oidc-client-id is missing: give the audience that the API server accepts"))
	case w.ConsoleURL == "":
		errs = append(errs, errors.New("--console-url is missing: the provider needs it, to send people back"))
	}
	_, err := w.Operator.Settings()
	return append(errs, err)
}

// withTwoDashes mends the flags that have one dash and a long name, as KubeRay's API server takes them.
func withTwoDashes(args []string, flags *pflag.FlagSet) []string {
	mended := make([]string, len(args))
	for i, arg := range args {
		mended[i] = arg
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(name, "-") && flags.Lookup(name[1:]) != nil {
			mended[i] = "-" + arg
		}
	}
	return mended
}
