#!/bin/sh
# Prints the C source of op_page_template: page.html, with its style and its modules inside.
set -eu
cd "$(dirname "$0")"

# Each module comes after those that it imports.
modules=$(for module in *.js; do
	sed -n "s|^[^ /].* from \"\./\(.*\)\";\$|\1 $module|p" "$module"
done | tsort)

page() {
	sed '/^@STYLE@$/,$d' page.html
	cat style.css
	sed '1,/^@STYLE@$/d; /^@SCRIPT@$/,$d' page.html
	for module in $modules; do
		sed '/^import .*;$/d; /^import /,/;$/d; s/^export //' "$module"
	done
	sed '1,/^@SCRIPT@$/d' page.html
}

echo 'extern const unsigned char op_page_template[];'
echo 'const unsigned char op_page_template[] = {'
page | od -An -v -tu1 | sed 's/[0-9][0-9]*/&,/g'
echo '0 };'
