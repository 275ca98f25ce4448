package children

import "github.com/raykeeper/raykeeper/internal/kube/cache"

// ControllerIndex finds cached objects by the UID of their controller.
const ControllerIndex = cache.ControllerIndex
