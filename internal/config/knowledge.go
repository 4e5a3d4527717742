package config

import "time"

// Knowledge configures the optional layer that searches and updates notes and tasks.
type Knowledge struct {
	Sources []Source
	// CacheTTL is zero when the file sets none.
	CacheTTL   time.Duration
	Embeddings *Embeddings
	Qdrant     *Qdrant
}

// TokenVariables returns the variables from which the tokens are taken. k may be nil.
func (k *Knowledge) TokenVariables() []string {
	if k == nil {
		return nil
	}
	var written []string
	for _, source := range k.Sources {
		written = append(written, source.Token, source.ClientSecret)
	}
	if k.Embeddings != nil {
		written = append(written, k.Embeddings.Token)
	}
	if k.Qdrant != nil {
		written = append(written, k.Qdrant.Token)
	}
	var names []string
	for _, text := range written {
		_, _ = Expand(text, func(name string) (string, bool) { // it fails only for a variable that is not set
			names = append(names, name)
			return name, true
		})
	}
	return names
}

// Source is one place where notes or tasks live. Secrets are held as written, ${VAR} unexpanded.
type Source struct {
	Name string `json:"name,omitzero"`
	Type string `json:"type,omitzero"`
	// ReadOnly is nil when the type decides: hosted sources are read-only, local ones are not.
	ReadOnly *bool `json:"readOnly,omitzero"`
	// Path is the absolute folder or file of a local source.
	Path string `json:"path,omitzero"`

	Token        string `json:"token,omitzero"`
	BaseURL      string `json:"baseUrl,omitzero"`
	ClientID     string `json:"clientId,omitzero"`
	ClientSecret string `json:"clientSecret,omitzero"`

	// What a hosted source reads. Without its list it reads all that the token sees.
	Repos     []string `json:"repos,omitzero"`
	Databases []string `json:"databases,omitzero"`
	Projects  []string `json:"projects,omitzero"`
	Bases     []string `json:"bases,omitzero"`
	Folders   []string `json:"folders,omitzero"`

	Fields Fields `json:"fields,omitzero"`
}

// Fields names the columns of a Notion or Airtable table where their types do not tell.
type Fields struct {
	Title   string `json:"title,omitzero"`
	Content string `json:"content,omitzero"`
	Status  string `json:"status,omitzero"`
	DueDate string `json:"dueDate,omitzero"`
	Tags    string `json:"tags,omitzero"`
}

// Embeddings names the endpoint that turns text into vectors.
type Embeddings struct {
	// Provider is "ollama" or "openai", the latter for any compatible endpoint.
	Provider string `json:"provider,omitzero"`
	Model    string `json:"model,omitzero"`
	BaseURL  string `json:"baseUrl,omitzero"`
	Token    string `json:"token,omitzero"`
}

// Qdrant names a Qdrant server that holds the vectors in place of the embedded store.
type Qdrant struct {
	URL        string `json:"url,omitzero"`
	Collection string `json:"collection,omitzero"`
	Token      string `json:"token,omitzero"`
}
