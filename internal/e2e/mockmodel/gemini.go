package mockmodel

import "net/http"

// routingVerdict answers the request by which gemini picks a model when it is given none.
const routingVerdict = `{"complexity_score": 1, "complexity_reasoning": "The mock finds everything easy."}`

func writeGemini(w http.ResponseWriter, req Request, reply Reply) {
	last := object{"text": reply.Text}
	switch {
	case req.wantsJSON:
		last = object{"text": routingVerdict}
	case reply.Call != nil:
		last = object{"functionCall": object{"name": reply.Call.Name, "args": reply.Call.Args}}
	case req.stream:
		pieces := reply.pieces()
		writeEvents(w, object{"candidates": []object{{"content": modelContent(object{"text": pieces[0]})}}})
		last = object{"text": pieces[1]}
	}
	if reply.End == Broken && req.stream {
		return
	}
	response := object{
		"candidates": []object{{"content": modelContent(last), "finishReason": reply.reason("STOP", "MAX_TOKENS", "SAFETY")}},
		"usageMetadata": object{
			"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens,
		},
	}
	if req.stream {
		writeEvents(w, response)
	} else {
		writeJSON(w, http.StatusOK, response)
	}
}

func modelContent(part object) object { return object{"role": "model", "parts": []object{part}} }
