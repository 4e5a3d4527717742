package ui

import (
	"bytes"
	"cmp"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"strconv"
	"strings"
)

// A view answers a request with a page to show or, after an action, one to go to.
type view func(*http.Request) (page, error)

type page struct {
	// Template names a file in templates. Section names the item of the menu that the page belongs to.
	Template, Section, Title string
	// Data is what the template is given.
	Data any
	// Problem says why the action that led here failed, and Notice what it did.
	Problem, Notice string
	// Live reports that the page may still change.
	Live bool

	status int
	// next is the address to go to in place of showing anything.
	next string
}

// frame is what the layout is given.
type frame struct {
	page
	Project, Root string
	HasFacts      bool
}

// notFound marks an error as one about an address that leads nowhere.
type notFound struct{ error }

func noSuchPage(*http.Request) (page, error) {
	return page{}, notFound{errors.New("no page has this address")}
}

// parseTemplates returns each page's template, joined with the layout and the shared parts.
func parseTemplates() (map[string]*template.Template, error) {
	shared, err := template.New("layout.html").Funcs(formats()).ParseFS(files, "templates/shared/*.html")
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(files, "templates/*.html")
	templates := map[string]*template.Template{}
	for _, name := range names {
		own, parseErr := template.Must(shared.Clone()).ParseFS(files, name)
		templates[strings.TrimSuffix(path.Base(name), ".html")] = own
		err = cmp.Or(err, parseErr)
	}
	return templates, err
}

func (s *Site) handler(v view) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && r.Header.Get("Accept") == eventStream {
			s.follow(w, r, v)
			return
		}
		p, err := page{}, r.ParseForm()
		if err == nil {
			p, err = v(r)
		}
		if err != nil {
			p = errorPage(err)
		}
		if p.next != "" {
			http.Redirect(w, r, p.next+s.keep(p.Notice), http.StatusSeeOther)
			return
		}
		p.Notice = s.notice(r)
		var html bytes.Buffer
		if err := s.templates[p.Template].Execute(&html, frame{p, filepath.Base(s.opts.Root), s.opts.Root, s.opts.Facts() != nil}); err != nil {
			http.Error(w, "The page cannot be shown; please report this: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(cmp.Or(p.status, http.StatusOK))
		_, _ = html.WriteTo(w) // the browser has gone
	})
}

func errorPage(err error) page {
	p := page{Template: "error", Title: "That did not work", Problem: err.Error(), status: http.StatusInternalServerError}
	if errors.As(err, new(notFound)) {
		p.Title, p.status = "Not found", http.StatusNotFound
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		p.Problem, p.status = "the prompt is too long; go back, and send less", http.StatusRequestEntityTooLarge
	}
	return p
}

// refused returns the page of a view, with the reason why an action on it failed.
func refused(v view, r *http.Request, reason error) (page, error) {
	p, err := v(r)
	p.Problem, p.status, p.Live = reason.Error(), http.StatusConflict, false
	return p, err
}

// keep stores a notice and returns the query that shows it. An address holds only its number, so
// that no link can put words on the page.
func (s *Site) keep(notice string) string {
	if notice == "" {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notices = append(s.notices, notice)
	return "?notice=" + strconv.Itoa(len(s.notices))
}

// notice returns the notice that the address names, once.
func (s *Site) notice(r *http.Request) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := number(r, "notice") - 1
	if i < 0 || i >= len(s.notices) {
		return ""
	}
	notice := s.notices[i]
	s.notices[i] = ""
	return notice
}

// number returns a number of the query. One that is missing, wrong or negative is zero.
func number(r *http.Request, name string) int {
	n, _ := strconv.ParseUint(r.URL.Query().Get(name), 10, 30)
	return int(n)
}

// A pager holds the addresses of the neighbouring pages of something long. Either may be empty.
type pager struct{ Previous, Next string }

// pagerOf returns the pager of the page at address that starts at offset. next is zero on the last page.
func pagerOf(address url.URL, offset, size, next int) pager {
	at := func(offset int) string {
		query := address.Query()
		query.Del("notice")
		query.Set("offset", strconv.Itoa(offset))
		return address.Path + "?" + query.Encode()
	}
	var p pager
	if offset > 0 {
		p.Previous = at(max(0, offset-size))
	}
	if next > 0 {
		p.Next = at(next)
	}
	return p
}

// pageOf returns the items of the page that the request names.
func pageOf[T any](r *http.Request, items []T, size int) ([]T, pager) {
	offset := min(number(r, "offset"), len(items))
	if offset+size >= len(items) {
		return items[offset:], pagerOf(*r.URL, offset, size, 0)
	}
	return items[offset : offset+size], pagerOf(*r.URL, offset, size, offset+size)
}
