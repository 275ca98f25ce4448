// Package gcspb holds the messages of Ray's GCS. Some values crash Ray, so only package ray and
// its stand-in can import them.
package gcspb

const autoscalerService = "/ray.rpc.autoscaler.AutoscalerStateService/"

// The methods, all unary.
const (
	GetState     = autoscalerService + "GetClusterResourceState"
	GetStatus    = autoscalerService + "GetClusterStatus"
	ReportState  = autoscalerService + "ReportAutoscalingState"
	ReportConfig = autoscalerService + "ReportClusterConfig"
	DrainNode    = autoscalerService + "DrainNode"
	GetKey       = "/ray.rpc.InternalKVGcsService/InternalKVGet"
)

// StatusKey is where version 1 of Ray's autoscaler keeps its report, as JSON.
const StatusKey = "__autoscaling_status"

// Each converts a list to or from messages. An empty one gives nil.
func Each[From, To any](list []From, convert func(From) To) (converted []To) {
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}
