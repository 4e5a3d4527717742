package main

import (
	"context"
	"os/user"
	"strings"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/knowledge/graph"
)

type kgCmd struct {
	Propose kgProposeCmd `cmd:"" help:"Queue a fact for review."`
	Pending kgPendingCmd `cmd:"" help:"List the facts that await review."`
	Ratify  kgRatifyCmd  `cmd:"" help:"Put a pending fact in force."`
	Reject  kgRejectCmd  `cmd:"" help:"Turn a pending fact down."`
	Retract kgRetractCmd `cmd:"" help:"End a ratified fact. It stays in the history."`
	Ask     kgAskCmd     `cmd:"" help:"Find ratified facts."`
	History kgHistoryCmd `cmd:"" help:"Show how a fact or a subject has changed."`
	Export  kgExportCmd  `cmd:"" help:"Print every fact that was ever ratified, as JSON or Cypher."`
}

type kgProposeCmd struct {
	Subject    string `arg:""`
	Predicate  string `arg:""`
	Object     string `arg:""`
	Source     string `help:"The evidence: an item's id, a link or a file."`
	ValidAt    string `placeholder:"TIME" help:"When it became true: a date or an RFC 3339 time. Default: when it is ratified."`
	Supersedes string `placeholder:"ID" help:"The ratified fact that it replaces."`
	knowledgeOutput
}

func (c *kgProposeCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	fact, err := kb.Graph().Propose(ctx, graph.Proposal{
		Subject: c.Subject, Predicate: c.Predicate, Object: c.Object, Source: c.Source, ValidAt: c.ValidAt, Supersedes: c.Supersedes, By: actor(app),
	})
	if err != nil {
		return err
	}
	return c.showFacts(app, fact, []graph.Fact{fact})
}

// actor names whoever runs the command, for a fact's provenance.
func actor(app *app) string {
	if app.underAgent() {
		return "agent"
	}
	if current, err := user.Current(); err == nil {
		return "user:" + current.Username
	}
	return "user"
}

type kgPendingCmd struct{ knowledgeOutput }

func (c *kgPendingCmd) Run(ctx context.Context, app *app) error {
	facts, err := graphForPerson(app, "review facts")
	if err != nil {
		return err
	}
	reviews, err := facts.Pending(ctx)
	if err != nil {
		return err
	}
	rows := [][]string{{"ID", "SUBJECT", "PREDICATE", "OBJECT", "FROM", "SOURCE", "PROPOSED BY", "NOTES"}}
	for _, r := range reviews {
		p := r.Provenance
		rows = append(rows, []string{r.ID, r.Subject, r.Predicate, r.Object, formatMinute(r.ValidFrom), p.Source, p.ProposedBy, strings.Join(r.Notes, "; ")})
	}
	return c.showTable(app, reviews, rows, "No facts await review.")
}

func graphForPerson(app *app, action string) (*graph.Graph, error) {
	if err := needPerson(app, action); err != nil {
		return nil, err
	}
	kb, err := app.knowledge()
	if err != nil {
		return nil, err
	}
	return kb.Graph(), nil
}

// kgDecision is what ratify, reject and retract share.
type kgDecision struct {
	ID string `arg:"" help:"The fact's id."`
	knowledgeOutput
}

func (c kgDecision) run(app *app, verb string, decide func(*graph.Graph) (graph.Fact, error)) error {
	facts, err := graphForPerson(app, verb+" a fact")
	if err != nil {
		return err
	}
	fact, err := decide(facts)
	if err != nil {
		return err
	}
	return c.showFacts(app, fact, []graph.Fact{fact})
}

type kgRatifyCmd struct{ kgDecision }

func (c *kgRatifyCmd) Run(ctx context.Context, app *app) error {
	return c.run(app, "ratify", func(g *graph.Graph) (graph.Fact, error) { return g.Ratify(ctx, c.ID, actor(app)) })
}

type kgRejectCmd struct {
	kgDecision
	Reason string `help:"Why, for the history."`
}

func (c *kgRejectCmd) Run(ctx context.Context, app *app) error {
	return c.run(app, "reject", func(g *graph.Graph) (graph.Fact, error) { return g.Reject(ctx, c.ID, actor(app), c.Reason) })
}

type kgRetractCmd struct {
	kgDecision
	Reason string `help:"Why, for the history."`
}

func (c *kgRetractCmd) Run(ctx context.Context, app *app) error {
	return c.run(app, "retract", func(g *graph.Graph) (graph.Fact, error) { return g.Retract(ctx, c.ID, actor(app), c.Reason) })
}

type kgAskCmd struct {
	Query []string `arg:"" help:"A subject or a question."`
	AsOf  string   `placeholder:"TIME" help:"Answer for this date or RFC 3339 time."`
	Limit int      `short:"n" default:"8" help:"How many facts to show."`
	knowledgeOutput
}

func (c *kgAskCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	facts, err := kb.Graph().Ask(ctx, strings.Join(c.Query, " "), c.AsOf, c.Limit)
	if err != nil {
		return err
	}
	return c.showFacts(app, factList{facts}, facts)
}

type factList struct {
	Facts []graph.Fact `json:"facts"`
}

type kgHistoryCmd struct {
	Of []string `arg:"" optional:"" name:"id-or-subject" help:"Default: every fact."`
	knowledgeOutput
}

func (c *kgHistoryCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	facts, err := kb.Graph().History(ctx, strings.Join(c.Of, " "))
	if err != nil {
		return err
	}
	return c.showFacts(app, factList{facts}, facts)
}

func (o knowledgeOutput) showFacts(app *app, value any, facts []graph.Fact) error {
	rows := [][]string{{"ID", "SUBJECT", "PREDICATE", "OBJECT", "STATUS", "FROM", "UNTIL", "SOURCE"}}
	for _, f := range facts {
		rows = append(rows, []string{f.ID, f.Subject, f.Predicate, f.Object, string(f.Status), formatMinute(f.ValidFrom), formatMinute(f.ValidUntil), f.Provenance.Source})
	}
	return o.showTable(app, value, rows, "No facts found.")
}

type kgExportCmd struct {
	JSON   bool `xor:"format" help:"Print JSON, which is the default."`
	Cypher bool `xor:"format" help:"Print a Cypher script for LadybugDB."`
}

func (c *kgExportCmd) Run(ctx context.Context, app *app) error {
	kb, err := app.knowledge()
	if err != nil {
		return err
	}
	export, err := kb.Graph().Export(ctx)
	if err != nil {
		return err
	}
	return knowledgeOutput{JSON: !c.Cypher}.show(app, export, export.Cypher(), nil)
}
