package run

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/agent"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
)

// A meter counts what one call spends against its budget. The meter of a team's member, or of a
// reviewer, also counts towards that of the call that it is part of.
type meter struct {
	budget config.Budget
	// owner names the entry or team that the budget is set on.
	owner  string
	parent *meter
	// reached ends when this budget or a parent's is reached. Its cause names the cap.
	reached context.Context
	reach   context.CancelCauseFunc

	mu   sync.Mutex
	used agent.Usage
}

// under returns the meter of a budget that is part of m's, which may be nil. Without a budget, that is m.
func (m *meter) under(budget config.Budget, owner string) *meter {
	if budget == (config.Budget{}) {
		return m
	}
	own := &meter{budget: budget, owner: owner, parent: m}
	own.reached, own.reach = context.WithCancelCause(m.context())
	return own
}

func (m *meter) context() context.Context {
	if m == nil {
		return context.Background()
	}
	return m.reached
}

// err returns the error that names the budget that was reached, or nil.
func (m *meter) err() error { return context.Cause(m.context()) }

func (m *meter) add(used agent.Usage) {
	for ; m != nil; m = m.parent {
		m.mu.Lock()
		m.used = m.used.Plus(used)
		over := reachedCap(m.budget, m.used)
		m.mu.Unlock()
		if over != "" {
			m.reach(fmt.Errorf(`it was stopped at the "budget" of %s, %s; raise that, or give it a smaller task`, m.owner, over))
		}
	}
}

// usdLeft returns the least that any budget has left, or zero if none caps the cost.
func (m *meter) usdLeft() float64 {
	if m == nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return lowerCap(left(m.budget, m.used), m.parent.usdLeft())
}

func left(budget config.Budget, used agent.Usage) float64 { return max(0, budget.USD-used.CostUSD) }

func lowerCap(a, b float64) float64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// reachedCap describes the cap that used has reached, or returns "".
func reachedCap(budget config.Budget, used agent.Usage) string {
	switch {
	case budget.Tokens > 0 && used.Tokens() >= budget.Tokens:
		return fmt.Sprintf("%d tokens (%d were used)", budget.Tokens, used.Tokens())
	case budget.USD > 0 && used.CostUSD >= budget.USD:
		return fmt.Sprintf("%g usd (%.4f was spent)", budget.USD, used.CostUSD)
	}
	return ""
}

// metered holds a turn to the call's budgets: it starts none once one is reached, and ends the turn
// that reaches one.
type metered struct {
	meter *meter
	next  agent.Asker
}

func (m metered) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	if err := m.meter.err(); err != nil {
		return agent.Result{}, err
	}
	turnCtx, stop := context.WithCancel(ctx)
	defer stop()
	defer context.AfterFunc(m.meter.reached, stop)()
	req.Metered, req.MaxUSD = true, m.meter.usdLeft()
	result, err := m.next.Ask(turnCtx, req, func(e agent.Event) {
		emit(e)
		if e.Kind == agent.KindUsage {
			m.meter.add(*e.Usage)
		}
	})
	if err != nil {
		err = cmp.Or(m.meter.err(), err)
	}
	return result, err
}

// dailyInterval paces the look at what the project's other runs have spent.
const dailyInterval = time.Second

// daily holds a turn to the project's daily cap, which all its servers count towards.
type daily struct {
	cap config.Budget
	// spend adds to today's spending, and returns the sum.
	spend func(context.Context, agent.Usage) (agent.Usage, error)
	next  agent.Asker
}

// check adds used to the day, and returns what is left of its cost, or an error if the cap is reached.
func (d daily) check(ctx context.Context, used agent.Usage) (float64, error) {
	today, err := d.spend(context.WithoutCancel(ctx), used)
	if err != nil {
		return 0, fmt.Errorf(`"limits.daily" cannot be held, since the day's spending cannot be counted: %w`, err)
	}
	if over := reachedCap(d.cap, today); over != "" {
		return 0, fmt.Errorf(`the project has reached its "limits.daily" of %s; raise that, or wait until tomorrow`, over)
	}
	return left(d.cap, today), nil
}

func (d daily) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	usdLeft, err := d.check(ctx, agent.Usage{})
	if err != nil {
		return agent.Result{}, err
	}
	req.Metered, req.MaxUSD = true, lowerCap(req.MaxUSD, usdLeft)

	// An event must not wait for the store, so usage is counted on a goroutine of its own.
	var mu sync.Mutex
	var uncounted agent.Usage
	count := func() error {
		mu.Lock()
		used := uncounted
		uncounted = agent.Usage{}
		mu.Unlock()
		_, err := d.check(ctx, used)
		return err
	}
	turnCtx, stop := context.WithCancel(ctx)
	arrived := make(chan struct{}, 1)
	var counting sync.WaitGroup
	var stoppedBy error
	counting.Go(func() {
		defer stop()
		for stoppedBy == nil {
			select {
			case <-turnCtx.Done():
				return
			case <-arrived:
			case <-time.After(dailyInterval):
			}
			stoppedBy = count()
		}
	})
	result, err := d.next.Ask(turnCtx, req, func(e agent.Event) {
		emit(e)
		if e.Kind != agent.KindUsage {
			return
		}
		mu.Lock()
		uncounted = uncounted.Plus(*e.Usage)
		mu.Unlock()
		select {
		case arrived <- struct{}{}:
		default:
		}
	})
	stop()
	counting.Wait()
	reached := cmp.Or(count(), stoppedBy)
	if err != nil {
		err = cmp.Or(reached, err)
	}
	return result, err
}

// priced gives a cost to the tokens of a turn for which the CLI reports none.
type priced struct {
	// priceOf takes a caller's choice of model, or "".
	priceOf func(model string) (config.Price, bool)
	next    agent.Asker
}

func withCost(u agent.Usage, price config.Price) agent.Usage {
	if u.CostUSD == 0 && u.Tokens() > 0 {
		u.CostUSD = (float64(u.InputTokens)*price.Input + float64(u.OutputTokens)*price.Output) / 1e6
		u.Estimated = true
	}
	return u
}

func (p priced) Ask(ctx context.Context, req agent.Request, emit func(agent.Event)) (agent.Result, error) {
	price, known := p.priceOf(req.Model)
	if !known {
		return p.next.Ask(ctx, req, emit)
	}
	var mu sync.Mutex
	var reported agent.Usage
	result, err := p.next.Ask(ctx, req, func(e agent.Event) {
		if e.Kind == agent.KindUsage {
			mu.Lock()
			before := withCost(reported, price)
			reported = reported.Plus(*e.Usage)
			e.Usage = new(withCost(reported, price).Minus(before))
			mu.Unlock()
		}
		emit(e)
	})
	result.Usage = withCost(result.Usage, price)
	return result, err
}
