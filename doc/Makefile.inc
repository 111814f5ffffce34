dist_doc_DATA += doc/architecture.md
