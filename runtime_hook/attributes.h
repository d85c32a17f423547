// The attributes of a launch and of its kernel: which allow a twin, and which it takes over. Written as tables.h is.
namespace {
namespace clangpass_hook {

// Values of cudaLaunchAttributeID, some of which older headers lack.
enum AttributeId {
  kIgnoredId = 0, kAccessPolicyId = 1, kCooperativeId = 2, kClusterSizeId = 4, kClusterPolicyId = 5, kOverlapId = 6,
  kPriorityId = 8, kSyncDomainMapId = 9, kSyncDomainId = 10, kPreferredClusterId = 11, kUpdatableNodeId = 13, kCarveoutId = 14
};

CLANGPASS_INLINE int int_at(const void* address) {
  int value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

// An attribute is harmless if it means the same for any grid. Events that fire when all blocks have begun do not.
CLANGPASS_INLINE int check_attribute(const ::cudaLaunchAttribute& attribute) {
  switch (int_at(&attribute.id)) {
    case kIgnoredId: case kAccessPolicyId: case kPriorityId: case kSyncDomainMapId: case kSyncDomainId: case kCarveoutId: return 0;
    case kCooperativeId: return int_at(&attribute.val) ? int(kCooperative) : 0;
    case kOverlapId: return int_at(&attribute.val) ? int(kOverlaps) : 0;
    case kClusterSizeId: case kClusterPolicyId: case kPreferredClusterId: return kClusters;
    case kUpdatableNodeId: return kUpdatableNode;
    default: return kUnknownAttribute;
  }
}

CLANGPASS_INLINE int check_attributes(const Launch& launch) {
  if (!launch.attribute_count) return 0;
  if (!launch.attributes) return kInvalid;
  for (unsigned i = 0; i < launch.attribute_count; ++i)
    if (const int reason = clangpass_hook::check_attribute(launch.attributes[i])) return reason;
  return 0;
}

// Whether any twin may take the launch, by what the runtime knows of it. Attributes can be set on the original at any
// time and from any file, so none is remembered.
CLANGPASS_INLINE int check_original(const void* original, const Launch& launch, ::cudaFuncAttributes& attributes) {
  if (const int reason = check_attributes(launch)) return reason;
  if (clangpass_hook::can_be_captured(launch.stream))
    if (const int reason = clangpass_hook::check_capture(launch.stream)) return reason;
  if (failed(library::clangpass_get_attributes(&attributes, original)) ||
      launch.threads() > static_cast<unsigned>(attributes.maxThreadsPerBlock) ||
      launch.shared > static_cast<::size_t>(attributes.maxDynamicSharedSizeBytes))
    return kInvalid;
  return attributes.clusterDimMustBeSet || attributes.requiredClusterWidth ? int(kClusters) : 0;
}

// A reset of the device clears the twin's attributes, so they are set at each launch that needs them.
CLANGPASS_INLINE bool pass_on(const ::cudaFuncAttributes& attributes, const Launch& launch, TwinState& twin) {
  if (launch.shared + attributes.sharedSizeBytes > kDefaultSharedLimit &&
      failed(library::clangpass_set_attribute(&twin, ::cudaFuncAttributeMaxDynamicSharedMemorySize, attributes.maxDynamicSharedSizeBytes)))
    return false;
  if (attributes.preferredShmemCarveout < 0 && !read_cached(twin.has_had_carveout)) return true;
  write_cached(twin.has_had_carveout, true);
  return !failed(library::clangpass_set_attribute(&twin, ::cudaFuncAttributePreferredSharedMemoryCarveout, attributes.preferredShmemCarveout));
}

}  // namespace clangpass_hook
}  // namespace
