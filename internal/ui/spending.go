package ui

import (
	"cmp"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/agent-factory-mcp/agent-factory-mcp/internal/config"
	"github.com/agent-factory-mcp/agent-factory-mcp/internal/history"
)

const (
	chartDays = 30
	// chartColours is how many agents have a colour of their own. The rest share one.
	chartColours = 6
)

type spendingData struct {
	// InTokens reports that the chart shows tokens and not cost.
	InTokens     bool
	Cap          config.Budget
	Today, Total history.Spent
	Agents       []spender
	Days         []day
	// Ticks holds the chart's level lines, and CapLine that of the daily cap, if it is in the chart's unit.
	Ticks   []tick
	CapLine *tick
}

// spender is one agent's sum over all the days.
type spender struct {
	history.Spent
	Colour int
}

// Positions in the chart are percentages of its width and height, from the top left.
type (
	day struct {
		history.Spent
		X, Middle float64
		// Label is set on every seventh day.
		Label string
		Bars  []bar
	}
	bar struct {
		Agent, Amount string
		Colour        int
		Y, Height     float64
	}
	tick struct {
		Label string
		Y     float64
	}
)

func (d *spendingData) amount(s history.Spent) float64 {
	if d.InTokens {
		return float64(s.Tokens)
	}
	return s.USD
}

func (d *spendingData) label(amount float64) string {
	if d.InTokens {
		return count(int64(amount))
	}
	return usd(amount)
}

func add(sum *history.Spent, s history.Spent) {
	sum.Runs += s.Runs
	sum.Tokens += s.Tokens
	sum.USD += s.USD
}

func (s *Site) spendingPage(r *http.Request) (page, error) {
	now, log := time.Now(), s.opts.Runs.History
	first := time.Date(now.Year(), now.Month(), now.Day()-chartDays+1, 0, 0, 0, 0, now.Location())
	spent, err := log.SpentSince(r.Context(), first)
	if err != nil {
		return page{}, err
	}
	d := &spendingData{Cap: s.opts.Registry.Snapshot().Config.Limits.Daily}
	d.sum(spent, first)
	unit := r.URL.Query().Get("unit")
	capsOnlyTokens := d.Cap.Tokens > 0 && d.Cap.USD == 0
	d.InTokens = unit == "tokens" || (unit == "" && (d.Total.USD == 0 || capsOnlyTokens))
	d.draw(spent)

	counted, err := log.CountedToday(r.Context())
	d.Today = d.Days[chartDays-1].Spent
	d.Today.Tokens, d.Today.USD = max(d.Today.Tokens, counted.Tokens), max(d.Today.USD, counted.USD)
	return page{Template: "spending", Section: "spending", Title: "Spending", Data: d, Live: true}, err
}

// sum fills in the totals by day and by agent.
func (d *spendingData) sum(spent []history.Spent, first time.Time) {
	for i := range chartDays {
		date := first.AddDate(0, 0, i)
		sum := day{Spent: history.Spent{Day: date.Format(time.DateOnly)}, X: (float64(i) + 0.15) * 100 / chartDays, Middle: (float64(i) + 0.5) * 100 / chartDays}
		if (chartDays-1-i)%7 == 0 {
			sum.Label = date.Format("Jan 2")
		}
		for _, s := range spent {
			if s.Day == sum.Day {
				add(&sum.Spent, s)
			}
		}
		d.Days = append(d.Days, sum)
	}
	byAgent := map[string]spender{}
	for _, s := range spent {
		sum := byAgent[s.Agent]
		sum.Agent = s.Agent
		add(&sum.Spent, s)
		add(&d.Total, s)
		byAgent[s.Agent] = sum
	}
	d.Agents = slices.SortedFunc(maps.Values(byAgent), func(a, b spender) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(b.Tokens, a.Tokens), cmp.Compare(a.Agent, b.Agent))
	})
	for i := range d.Agents {
		d.Agents[i].Colour = min(i, chartColours)
	}
}

// draw stacks each day's agents, on a scale that also holds the cap.
func (d *spendingData) draw(spent []history.Spent) {
	limit := d.amount(history.Spent{Tokens: d.Cap.Tokens, USD: d.Cap.USD})
	highest := limit
	for _, sum := range d.Days {
		highest = max(highest, d.amount(sum.Spent))
	}
	step := roundStep(cmp.Or(highest, 1) / 4)
	steps := math.Floor(highest/step) + 1
	height := func(amount float64) float64 { return 100 * amount / (steps * step) }
	for i := range int(steps) + 1 {
		d.Ticks = append(d.Ticks, tick{d.label(float64(i) * step), 100 - height(float64(i)*step)})
	}
	if limit > 0 {
		d.CapLine = &tick{d.label(limit), 100 - height(limit)}
	}

	amounts := map[[2]string]float64{}
	for _, s := range spent {
		amounts[[2]string{s.Day, s.Agent}] = d.amount(s)
	}
	for i, sum := range d.Days {
		y := 100.0
		for _, a := range d.Agents {
			if amount := amounts[[2]string{sum.Day, a.Agent}]; amount > 0 {
				y -= height(amount)
				d.Days[i].Bars = append(d.Days[i].Bars, bar{a.Agent, d.label(amount), a.Colour, y, height(amount)})
			}
		}
	}
}

// roundStep returns the least number from least on that is 1, 2 or 5 times a power of ten.
func roundStep(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least {
			return factor * power
		}
	}
	return 10 * power
}
