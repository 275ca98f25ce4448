package server

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/raykeeper/raykeeper/internal/history/archive"
	"github.com/raykeeper/raykeeper/internal/history/record"
	"github.com/raykeeper/raykeeper/internal/text/age"
)

// leastSessionSize leaves room for the logs that Ray itself writes.
const leastSessionSize = 16 << 20

// Config is everything that can be set about the server.
type Config struct {
	// OperatorAddress is apart from Address, so that an Ingress does not lead to it.
	Address, TunnelAddress, OperatorAddress string
	Web
	// Store is the URL of a folder or a bucket.
	Store string
	// Namespaces are the ones to record; none means all.
	Namespaces []string
	UseProxy   bool

	Retention     age.Value
	MaxSize       resource.QuantityValue
	VolumePercent int64
	SessionSize   resource.QuantityValue
}

// Default is the server with no flag. AddFlags completes it.
func Default() Config {
	return Config{
		Address: ":8888", OperatorAddress: ":8889",
		TunnelAddress: fmt.Sprint("127.0.0.1:", record.TunnelPort), Store: "file:///data",
		Retention: age.Value(30 * age.Day), VolumePercent: 80, SessionSize: resource.QuantityValue{Quantity: resource.MustParse("2Gi")},
	}
}

// AddFlags binds the flags.
func (c *Config) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&c.Address, "address", c.Address, "address of the console, the API, the history and the probes")
	flags.StringVar(&c.OperatorAddress, "operator-address", c.OperatorAddress, "address at which the operator asks for a last copy")
	c.addFlags(flags, &c.Address)
	flags.StringVar(&c.Store, "store", c.Store, "where the history is kept: file:///FOLDER, s3://BUCKET, gs://BUCKET or azblob://CONTAINER")
	flags.StringSliceVar(&c.Namespaces, "watch-namespace", nil, "namespaces to record and to show, separated by commas (default: all)")
	flags.BoolVar(&c.UseProxy, "use-kubernetes-proxy", false, "call Ray through the API server")
	flags.Var(&c.Retention, "retention", "how long a record stays after its end, such as 30d or 12h")
	flags.Var(&c.MaxSize, "max-size", "most room for the whole history, such as 500Gi; 0 is no limit")
	flags.Int64Var(&c.VolumePercent, "max-volume-percent", c.VolumePercent, "most room for a history in a folder, as a share of its volume")
	flags.Var(&c.SessionSize, "max-session-size", "most logs that one session keeps, before compression")
}

// Check returns every reason to refuse the settings.
func (c *Config) Check() error {
	errs := c.check()
	if store, err := url.Parse(c.Store); err != nil || !slices.Contains([]string{"file", "s3", "gs", "azblob"}, store.Scheme) {
		errs = append(errs, errors.New("--store must start with file:///, s3://, gs:// or azblob://"))
	} else if store.User != nil {
		errs = append(errs, errors.New("--store must not hold a credential: give that in the environment"))
	}
	for _, name := range c.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			errs = append(errs, fmt.Errorf("--watch-namespace: %q is no namespace name: separate names by commas, without spaces", name))
		}
	}
	if c.VolumePercent < 1 || c.VolumePercent > 95 {
		errs = append(errs, fmt.Errorf("--max-volume-percent is %d: give 1 to 95", c.VolumePercent))
	}
	if c.SessionSize.Value() < leastSessionSize {
		errs = append(errs, fmt.Errorf("--max-session-size is %s: give 16Mi or more", &c.SessionSize.Quantity))
	}
	if size := c.MaxSize.Value(); size != 0 && size < leastSessionSize {
		errs = append(errs, fmt.Errorf("--max-size is %s: give 16Mi or more, or 0 for no limit", &c.MaxSize.Quantity))
	}
	return errors.Join(errs...)
}

func (c *Config) limits() archive.Limits {
	return archive.Limits{Age: time.Duration(c.Retention), Bytes: c.MaxSize.Value(), VolumePercent: c.VolumePercent}
}
