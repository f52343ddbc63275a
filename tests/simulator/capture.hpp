// Stream capture, and the calls that invalidate it.
#pragma once

#include <cstddef>

#include "objects.hpp"

namespace sim::detail {

/// Returns whether `position` belongs to a capture that has not ended.
bool is_in_open_capture(const capture_position& position);

/// Returns whether a new operation on `stream` is added to a graph instead of being executed.
/// @throws api_error If the capture is invalidated, or if `stream` is the legacy stream while a
///   blocking stream is being captured.
bool should_capture(stream_state& stream);

/// Appends `work` to the graph that `stream` is being captured into.
void add_captured_node(stream_state& stream, node_work work);

/// Converts `count` node handles to indices.
/// @throws api_error If a handle is not a node of `graph`.
node_indices get_node_indices(const graph_state& graph, const CUgraphNode* handles,
                              std::size_t count);

/// Makes later work on `stream` depend on `position`, adding `stream` to that capture if necessary.
void add_capture_dependency(stream_state& stream, const capture_position& position);

/// Marks `capture` as invalidated, and throws `api_error` with `status`.
[[noreturn]] void invalidate_capture(capture_state& capture, CUresult status);

// If the current call conflicts with any capture, each of these functions invalidates those
// captures and throws `api_error`.

/// For the calls that CUDA terms "potentially unsafe", whose effect depends on the capture modes.
void reject_unsafe_call_during_capture();
void reject_if_stream_is_capturing(stream_state& stream);
void reject_if_context_is_capturing(const context_state& context);

/// Ends the capture that began on `stream`, without producing a graph.
void discard_stream_capture(const stream_state& stream);

/// Ends all captures in `context`, without producing graphs.
void discard_context_captures(const context_state& context);

}  // namespace sim::detail
