#include "client/cli/render/writers/html.hpp"

// The series' colours are Okabe and Ito's, which people with colour blindness can tell apart.
#define HWTALLY_LIGHT                                                                                   \
    "{color-scheme:light;--page:#f5f6f8;--card:#fff;--ink:#1c2128;--dim:#59636e;--rule:#dde1e6;"        \
    "--stripe:#f3f5f7;--warn:#fff3d1;--c0:#0072b2;--c1:#d55e00;--c2:#00875f;--c3:#b8569a;--c4:#b07d00;" \
    "--c5:#3a9bd1;--c6:#555;--h0:#eef4fa;--h1:#d3e4f3;--h2:#b0d0ea;--h3:#85b8de;--h4:#5a9dcf;"          \
    "--h5:#2f74b2;--h6:#1a5a99;--h7:#0b3c73}\n"
#define HWTALLY_DARK                                                                                    \
    "{color-scheme:dark;--page:#0f1216;--card:#181c22;--ink:#e3e8ee;--dim:#9aa5b1;--rule:#323943;"      \
    "--stripe:#1f242c;--warn:#463810;--c0:#56b4e9;--c1:#ff8a47;--c2:#35c79a;--c3:#e79cc8;--c4:#f0c440;" \
    "--c5:#9f9bff;--c6:#bbb;--h0:#1b2633;--h1:#1b344e;--h2:#1c456c;--h3:#1f578a;--h4:#276ba6;"          \
    "--h5:#5a9dd6;--h6:#8dc1ec;--h7:#c8e4fb}\n"

namespace hwtally::cli {

std::string_view stylesheet() {
    return "\n:root" HWTALLY_LIGHT ":root:has(#other-theme:checked)" HWTALLY_DARK
           "@media screen and (prefers-color-scheme:dark){\n:root" HWTALLY_DARK
           ":root:has(#other-theme:checked)" HWTALLY_LIGHT R"(}
* { box-sizing: border-box }
body { max-width: 76rem; margin: 0 auto; padding: 1rem; background: var(--page); color: var(--ink);
       font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere }
h1 { margin: 0 0 .5rem; font-size: 1.5rem }
h2 { margin: 0 0 .6rem; font-size: 1.15rem }
h3 { margin: 1.2rem 0 .4rem; font-size: 1rem }
nav { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem }
a { color: var(--c0); text-decoration: none }
section { margin: 1rem 0; padding: 1rem 1.2rem; background: var(--card); border: 1px solid var(--rule);
          border-radius: 8px }
section:not(:has(*)) { display: none }
.kind, .note, .theme, dt, .na { color: var(--dim) }
.kind { margin: 0 }
.note { margin: .4rem 0 }
.theme { float: right; cursor: pointer }
.warning { margin: .5rem 0; padding: .4rem .7rem; background: var(--warn); border-left: 4px solid var(--c4) }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(12rem, 1fr)); gap: .5rem 1.2rem;
     margin: 0 0 .5rem }
dt { font-size: .8rem }
dd { margin: 0 }
.wide { grid-column: 1 / -1 }
summary { cursor: pointer }
details { margin: .5rem 0 }

.scroll { overflow-x: auto; margin: .4rem 0 }
table { border-collapse: collapse }
td, th { padding: .18rem .7rem; text-align: right; vertical-align: top; overflow-wrap: break-word }
td { white-space: nowrap }
th { border-bottom: 1px solid var(--dim); vertical-align: bottom; font-weight: 600 }
td.l, th.l { max-width: 36rem; text-align: left; white-space: normal }
table:not(.matrix) tr:nth-child(odd) td { background: var(--stripe) }

.tabs { position: relative; display: flex; flex-wrap: wrap; gap: .3rem; margin: .5rem 0 }
.tabs > input { position: absolute; opacity: 0 }
.tabs > label { padding: .1rem .65rem; border: 1px solid var(--rule); border-radius: 1rem; cursor: pointer }
.tabs > :checked + label { background: var(--c0); border-color: var(--c0); color: var(--card) }
.tabs > :focus-visible + label { outline: 2px solid var(--ink) }
.panel { display: none; order: 1; width: 100%; margin-top: .4rem }
.tabs > :checked + label + .panel { display: block }

.plots { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(21rem, 100%), 1fr)); gap: .6rem 1rem }
.plots.pairs { grid-template-columns: repeat(auto-fill, minmax(min(30rem, 100%), 1fr)) }
figure { max-width: 56rem; margin: .4rem 0; break-inside: avoid }
figcaption { font-weight: 600 }
svg { display: block; width: 100%; height: auto; overflow: visible; font-size: 12px }
svg text { fill: var(--dim) }
svg .grid { stroke: var(--rule) }
svg .mark { stroke: var(--dim); stroke-dasharray: 4 3 }
svg .gap { fill: var(--dim); opacity: .18 }
svg .lane { fill: currentColor; opacity: .8 }
svg .sparse { opacity: .35 }
svg .line { fill: none; stroke: currentColor; stroke-width: 1.8; stroke-linejoin: round; stroke-linecap: round }
svg .dashed { stroke-dasharray: 6 4 }
svg circle { fill: currentColor; stroke: currentColor }
svg .faint { fill: var(--card); stroke-opacity: .55 }
svg .label { fill: var(--ink); stroke: var(--card); stroke-width: 3; paint-order: stroke }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: .85rem }
.legend i { display: inline-block; width: 1.3rem; margin: 0 .35rem .25em 0; border-top: 3px solid }
.legend .dashed { border-top-style: dotted }
.legend .dot { width: .6rem; height: .6rem; margin-bottom: 0; border: 0; border-radius: 50%; background: currentColor }
.c0 { color: var(--c0) } .c1 { color: var(--c1) } .c2 { color: var(--c2) } .c3 { color: var(--c3) }
.c4 { color: var(--c4) } .c5 { color: var(--c5) } .c6 { color: var(--c6) }

.map, .box { display: flex; flex-wrap: wrap; gap: 4px; align-items: flex-start; align-content: flex-start }
.box { padding: 3px 5px 5px; border: 1px solid var(--rule); border-radius: 5px }
.map > .box { border-color: var(--dim) }
.box > .box:only-of-type { border: 0; padding: 0 }
.box > b { width: 0; min-width: 100%; color: var(--dim); font-size: .78rem; font-weight: 500; white-space: nowrap }
.box:has(> b) { min-width: 9.5rem }
.core { display: flex; flex-direction: column; gap: 1px }
.cell { min-width: 2rem; padding: 2px 3px; border-radius: 2px; font-size: .7rem; text-align: center;
        white-space: nowrap }
.cell b { display: block; min-width: 4rem; font-size: .85rem }
.scale { display: flex; flex-wrap: wrap; align-items: center; margin: .5rem 0; color: var(--dim) }
.scale i { width: 1.5rem; height: .9rem }
.scale span { margin: 0 .5rem }
.h0 { background: var(--h0) } .h1 { background: var(--h1) } .h2 { background: var(--h2) }
.h3 { background: var(--h3) } .h4 { background: var(--h4) } .h5 { background: var(--h5) }
.h6 { background: var(--h6) } .h7 { background: var(--h7) }
.h5, .h6, .h7 { color: var(--card) }
.none { background: repeating-linear-gradient(45deg, var(--rule) 0 2px, var(--card) 2px 6px); color: var(--dim) }

.tree { max-height: 44rem; overflow: auto }
.tree > * { min-width: calc(28rem + var(--figures) * 6.5rem); margin: 0; border-bottom: 1px solid var(--rule) }
.row { display: grid; grid-template-columns: minmax(12rem, 3fr) 2fr repeat(var(--figures), 6rem) 9rem;
       gap: .5rem; align-items: center; padding: .15rem .3rem; text-align: right }
.row > :first-child, .row > :last-child { text-align: left }
.row.head { position: sticky; top: 0; background: var(--card); border-color: var(--dim); font-weight: 600 }
.row > :first-child::before { content: ""; display: inline-block; width: 1rem; color: var(--dim) }
summary.row > :first-child::before { content: "\25b8" }
[open] > summary.row > :first-child::before { content: "\25be" }
summary.row:hover, [open] > summary.row { background: var(--stripe) }
.tree details > :not(summary) { margin-left: 2rem }
.bar { display: flex; height: .75rem }
.bar i { background: var(--c0) }
.bar i + i { opacity: .3 }
.bar .other { background: var(--c1) }
.versus { display: grid; grid-template-columns: fit-content(22rem) minmax(6rem, 1fr) auto; gap: .35rem .8rem;
          align-items: center; max-width: 56rem; margin: .5rem 0 }
.versus .bar { height: .55rem; margin: 1px 0 }
.versus > :nth-child(3n) { text-align: right }
.flames { position: relative; height: calc(var(--row) * 18px); margin: .5rem 0; font-size: 12px; line-height: 16px }
.flames div { position: absolute; bottom: calc(var(--row) * 18px); height: 18px; overflow: hidden; white-space: nowrap;
              text-indent: 3px; text-overflow: ellipsis; -webkit-text-fill-color: var(--ink); border: solid var(--card);
              border-width: 1px 1px 0 0; background: color-mix(in srgb, currentColor 35%, var(--card)) }
.flames div:hover { background: color-mix(in srgb, currentColor 60%, var(--card)) }
@media print { .tree { max-height: none } nav, .theme { display: none } * { print-color-adjust: exact } }
)";
}

}  // namespace hwtally::cli
