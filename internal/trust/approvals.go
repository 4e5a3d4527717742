package trust

import "slices"

// Approvals holds the approved versions of each item, by subject. It is not changed once it is made.
type Approvals map[string][]approval

// approval is one version of an item.
type approval []storedTerm

// storedTerm is a limit as it was written, or the digest of another term.
type storedTerm struct {
	Kind  Kind   `json:"kind"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (t Term) stored() storedTerm {
	if t.Kind == Limit {
		return storedTerm{t.Kind, t.Key, t.Value}
	}
	return storedTerm{t.Kind, t.Key, digest(t.Value)}
}

func approvalOf(it Item) approval {
	a := make(approval, len(it.Terms))
	for i, t := range it.Terms {
		a[i] = t.stored()
	}
	return a
}

// With returns the approvals together with one of each item.
func (as Approvals) With(items ...Item) Approvals {
	all := make(Approvals, len(as)+len(items))
	for subject, versions := range as {
		all[subject] = slices.Clip(versions)
	}
	for _, it := range items {
		all[it.Subject] = append(all[it.Subject], approvalOf(it))
	}
	return all
}

// Missing returns the terms that keep an item from being approved: those that it has gained since
// its approval, and the limits and exact terms that it has lost. Of the last, only the key is known.
func (as Approvals) Missing(it Item) []Term {
	if !it.Asks() && !it.KeepsLimits {
		return nil
	}
	versions := as[it.Subject]
	if len(versions) == 0 {
		return approval(nil).missing(it)
	}
	closest := versions[0].missing(it)
	for _, a := range versions[1:] {
		if missing := a.missing(it); len(missing) < len(closest) {
			closest = missing
		}
	}
	return closest
}

// ShowRemovals returns the item with a text that also names the keys whose removal awaits approval.
func (as Approvals) ShowRemovals(it Item) Item {
	it.removed = nil
	for _, missing := range as.Missing(it) {
		isSet := slices.ContainsFunc(it.Terms, func(t Term) bool { return t.Key == missing.Key })
		if !isSet && !slices.Contains(it.removed, missing.Key) {
			it.removed = append(it.removed, missing.Key)
		}
	}
	return it
}

// Cover reports whether an item is approved, or needs no approval.
func (as Approvals) Cover(it Item) bool { return len(as.Missing(it)) == 0 }

func (a approval) missing(it Item) []Term {
	approved, kept := a.set(), approvalOf(it).set()
	var missing []Term
	for _, t := range it.Terms {
		covers := func(value string) bool { return approved[Term{Kind: t.Kind, Key: t.Key, Value: value}.stored()] }
		if t.Kind != Limit && !covers(t.Value) && !slices.ContainsFunc(t.Within, covers) {
			missing = append(missing, t)
		}
	}
	for _, t := range a {
		switch {
		case kept[t]:
		case t.Kind == Limit:
			missing = append(missing, Term{Kind: Limit, Key: t.Key, Value: t.Value})
		case t.Kind == Exact:
			missing = append(missing, Term{Kind: Exact, Key: t.Key})
		}
	}
	return missing
}

func (a approval) set() map[storedTerm]bool {
	set := make(map[storedTerm]bool, len(a))
	for _, t := range a {
		set[t] = true
	}
	return set
}
