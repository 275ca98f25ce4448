package apiclient

import (
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/raykeeper/raykeeper/internal/text/redact"
)

// scrubStatus takes the secrets out of a new status, and reports whether they were all that was new
// in it. A controller builds its messages afresh in each pass, and so finds them changed each time.
func scrubStatus(object client.Object, status any) (storedAlready bool) {
	if status == nil || !redact.Of(object).Fields(status) {
		return false
	}
	old := reflect.ValueOf(object).Elem().FieldByName("Status")
	if old.Addr().Interface() == status {
		// The caller has edited the object's own status, so what is stored is not known.
		return false
	}
	return equality.Semantic.DeepEqual(withoutUpdateTime(old), withoutUpdateTime(reflect.ValueOf(status).Elem()))
}

func withoutUpdateTime(status reflect.Value) any {
	copied := reflect.New(status.Type()).Elem()
	copied.Set(status)
	if updated := copied.FieldByName("LastUpdateTime"); updated.IsValid() {
		updated.SetZero()
	}
	return copied.Interface()
}
