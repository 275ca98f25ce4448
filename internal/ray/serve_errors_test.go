package ray_test

import (
	"errors"
	"testing"

	"github.com/raykeeper/raykeeper/internal/ray"
)

// The texts have the form that pydantic 2.14 gives. Later Ray answers 400 with the repr of the error.
func TestDeployReadsPydantic2(t *testing.T) {
	const (
		frame  = "Traceback (most recent call last):\n  File \"pydantic/main.py\", line 790, in model_validate\n    return validate(\n"
		link   = "    For further information visit https://errors.pydantic.dev/2.14/v/value_error"
		fields = "2 validation errors for ServeDeploySchema\napplications.0.route_prefix\n" +
			"  Value error, Invalid route_prefix \"a\",\n it must start with a slash." +
			" [type=value_error, input_value='a', input_type=str]\n" + link +
			"\napplications.0.num\n" +
			"  Input should be a valid integer [type=int_parsing, input_value='hunter2]\\nx', input_type=str]\n" + link
		whole = "1 validation error for ServeDeploySchema\n" +
			"  Value error, Found duplicate applications [type=value_error, input_value={'token': 'hunter2'}, input_type=dict]\n" + link
	)
	for _, c := range []struct {
		code          int
		body, verdict string
	}{
		{400, fields, `applications.0.route_prefix: Invalid route_prefix "a", it must start with a slash.; ` +
			`applications.0.num: Input should be a valid integer`},
		{400, whole, "Found duplicate applications"},
		{500, frame + "pydantic_core._pydantic_core.ValidationError: " + whole, "Found duplicate applications"},
		{500, frame + "TypeError: runtime_env must be a dict\n", "TypeError: runtime_env must be a dict"},
	} {
		err := serveAnswering(t, c.code, c.body).Deploy(t.Context(), []byte("{}"))
		if rejected, isVerdict := errors.AsType[*ray.Rejected](err); !isVerdict || rejected.Message != c.verdict {
			t.Errorf("got %#v, want the verdict %q", err, c.verdict)
		}
	}
}
