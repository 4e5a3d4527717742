package mockmodel

import "net/http"

func writeAnthropic(w http.ResponseWriter, req Request, reply Reply) {
	stop := reply.reason("end_turn", "max_tokens", "refusal")
	opening, whole := object{"type": "text", "text": ""}, object{"type": "text", "text": reply.Text}
	var deltas []object
	for _, piece := range reply.pieces() {
		deltas = append(deltas, object{"type": "text_delta", "text": piece})
	}
	if call := reply.Call; call != nil {
		stop = "tool_use"
		opening = object{"type": "tool_use", "id": reply.id("toolu"), "name": call.Name, "input": object{}}
		whole = object{"type": "tool_use", "id": reply.id("toolu"), "name": call.Name, "input": call.Args}
		deltas = []object{{"type": "input_json_delta", "partial_json": string(call.Args)}}
	}

	usage := object{"input_tokens": InputTokens, "output_tokens": OutputTokens}
	message := object{
		"type": "message", "id": reply.id("msg"), "role": "assistant", "model": req.Model,
		"content": []object{}, "usage": usage,
	}
	if !req.stream {
		message["content"], message["stop_reason"] = []object{whole}, stop
		writeJSON(w, http.StatusOK, message)
		return
	}
	writeEvents(w,
		object{"type": "message_start", "message": message},
		object{"type": "content_block_start", "index": 0, "content_block": opening})
	for _, delta := range deltas {
		writeEvents(w, object{"type": "content_block_delta", "index": 0, "delta": delta})
	}
	if reply.End == Broken {
		return
	}
	writeEvents(w,
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		object{"type": "message_stop"})
}
