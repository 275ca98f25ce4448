package gang

// LabelKAIQueue names a queue of KAI. That is all it needs: it reads the size of a gang from the
// RayCluster, and makes its own PodGroup.
const LabelKAIQueue = "kai.scheduler/queue"
