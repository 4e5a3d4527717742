package mockmodel

import (
	"fmt"
	"net/http"
	"strings"
)

func writeChat(w http.ResponseWriter, req Request, reply Reply) {
	finish := reply.reason("stop", "length", "content_filter")
	message := object{"role": "assistant", "content": reply.Text}
	var deltas []object
	for _, piece := range reply.pieces() {
		deltas = append(deltas, object{"role": "assistant", "content": piece})
	}
	if call := reply.Call; call != nil {
		finish = "tool_calls"
		message = object{"role": "assistant", "tool_calls": []object{{
			"index": 0, "type": "function", "id": reply.id("call"),
			"function": object{"name": call.Name, "arguments": string(call.Args)},
		}}}
		deltas = []object{message}
	}

	completion := func(kind string, choice, usage object) object {
		choice["index"] = 0
		return object{
			"object": kind, "id": reply.id("chatcmpl"), "created": 1, "model": req.Model,
			"choices": []object{choice}, "usage": usage,
		}
	}
	usage := object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}
	if !req.stream {
		writeJSON(w, http.StatusOK, completion("chat.completion", object{"message": message, "finish_reason": finish}, usage))
		return
	}
	for _, delta := range deltas {
		writeEvents(w, completion("chat.completion.chunk", object{"delta": delta}, nil))
	}
	if reply.End == Broken {
		return
	}
	writeEvents(w, completion("chat.completion.chunk", object{"delta": object{}, "finish_reason": finish}, usage))
	fmt.Fprint(w, "data: [DONE]\n\n")
}

// writeResponses always streams, as codex always asks it to.
func writeResponses(w http.ResponseWriter, _ Request, reply Reply) {
	writeEvents(w, object{"type": "response.created", "response": object{"id": reply.id("resp")}})
	item := object{"type": "message", "id": reply.id("msg"), "role": "assistant", "content": []object{}}
	if call := reply.Call; call != nil {
		item = object{"type": "function_call", "call_id": reply.id("call"), "name": call.Name, "arguments": string(call.Args)}
		if namespace, name, ok := strings.Cut(call.Name, "/"); ok {
			item["namespace"], item["name"] = namespace, name
		}
	} else {
		writeEvents(w, object{"type": "response.output_item.added", "item": item})
		for _, piece := range reply.pieces() {
			writeEvents(w, object{"type": "response.output_text.delta", "item_id": item["id"], "delta": piece})
		}
		item["content"] = []object{{"type": "output_text", "text": reply.Text}}
	}
	writeEvents(w, object{"type": "response.output_item.done", "item": item})
	if reply.End == Broken {
		return
	}
	status := reply.reason("completed", "incomplete", "incomplete")
	response := object{
		"id": reply.id("resp"), "status": status, "output": []object{item},
		"usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}
	if reply.End != "" {
		response["incomplete_details"] = object{"reason": reply.reason("", "max_output_tokens", "content_filter")}
	}
	writeEvents(w, object{"type": "response." + status, "response": response})
}
